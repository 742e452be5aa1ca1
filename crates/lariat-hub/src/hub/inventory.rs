//! Lists and removes what the Hugging Face cache holds, in whatever state it is.

use std::collections::BTreeSet;
use std::path::Path;

use lariat_core::{ErrorKind, Monitor, Result};

use super::cache::{RepoCache, Snapshot, linked_hash};
use crate::digest::{SHA1_DIGITS, is_hex};
use crate::lock::Lock;
use crate::select::{self, Names, Selection, select};
use crate::source::{DEFAULT_REVISION, HubSource, Part};
use crate::{Entry, disk, shards, voices};

/// Says whether the checkpoint of this source, in this folder, can be used.
type Check<'a> = &'a dyn Fn(&str, &Path) -> Result<()>;

pub(crate) fn list(hub_cache: &Path, check: Check) -> Result<Vec<Entry>> {
    let mut all = Vec::new();
    for cache in RepoCache::all(hub_cache)? {
        let mut entries = Vec::new();
        let mut is_usable_elsewhere = false;
        for dir in disk::children(&cache.snapshots())? {
            if is_hex(disk::name(&dir), SHA1_DIGITS) {
                entries.extend(snapshot_entries(&cache.snapshot(disk::name(&dir)), check));
                is_usable_elsewhere |= disk::files_under(&dir).iter().any(|file| file.is_file());
            }
        }
        // A repository of other ONNX or PyTorch files belongs to another tool and is left out. A broken one is listed.
        if entries.is_empty() && !(is_usable_elsewhere && cache.partials().is_empty()) {
            let blobs = disk::files_under(&cache.dir.join("blobs"));
            entries.push(Entry::new(format!("hf://{}", cache.repo), blobs, false));
        }
        all.extend(entries);
    }
    Ok(all)
}

fn snapshot_entries(snapshot: &Snapshot, check: Check) -> Vec<Entry> {
    let revisions = snapshot.cache.revisions_at(&snapshot.commit);
    let is_default = revisions.iter().any(|name| name == DEFAULT_REVISION);
    let revision = (!is_default).then(|| revisions.first().unwrap_or(&snapshot.commit).clone());
    let source = HubSource { repo: snapshot.cache.repo.clone(), revision, part: Part::Default };
    let entry = |part: Part, names: &[&str], is_known: bool| {
        let links = names.iter().map(|name| snapshot.dir.join(name));
        let files = links.chain(names.iter().filter_map(|name| snapshot.partial(name))).collect();
        let complete = is_known && names.iter().all(|name| snapshot.has(name));
        Entry::new(source.with_part(part).to_string(), files, complete)
    };
    let touched = snapshot.touched();
    let touched: Names = touched.iter().map(String::as_str).collect();
    let listed = snapshot.listing.as_ref().map(|listing| listing.names());
    let mut entries = Vec::new();

    let mut lone_files: BTreeSet<_> = touched
        .iter()
        .filter(|name| select::is_projector(name))
        .map(|name| name.to_string())
        .collect();
    for model in select::models(&touched) {
        // `:QUANT` is the shorter name, but it also stands for the projector.
        let by_tag = select::quantization(&model).map(Part::Quantization).and_then(|part| {
            let selection = select(listed.as_ref()?, &part, "").ok()?;
            let Selection::Files { weights, projector, .. } = &selection else { return None };
            let has_projector = projector.as_deref().is_none_or(|name| touched.contains(name));
            (weights[0] == model && has_projector).then_some((part, selection))
        });
        if let Some((part, selection)) = by_tag {
            lone_files.retain(|name| !selection.names().contains(&name.as_str()));
            entries.push(entry(part, &selection.names(), true));
        } else {
            lone_files.insert(model);
        }
    }
    for name in lone_files {
        let shards = shards::all(&name);
        let shards: Vec<_> = shards.iter().map(String::as_str).collect();
        entries.push(entry(Part::File(name), &shards, true));
    }

    let known = listed.as_ref().unwrap_or(&touched);
    for voice in voices::all(known, &source.repo).into_iter().filter(|name| touched.contains(name))
    {
        let companions = voices::companions(voice, known);
        let names: Vec<_> =
            [voice].into_iter().chain(companions.iter().map(String::as_str)).collect();
        entries.push(entry(Part::File(voice.into()), &names, true));
    }

    let is_read_only = disk::is_read_only(&snapshot.cache.dir);
    let present = if is_read_only { snapshot.select_present(&Part::Default) } else { None };
    let is_known = listed.is_some() || present.is_some();
    let default =
        present.or_else(|| select(listed.as_ref().unwrap_or(&touched), &Part::Default, "").ok());
    if let Some(checkpoint @ Selection::Checkpoint { metadata, .. }) = &default
        && checkpoint.names().iter().any(|name| touched.contains(name))
    {
        let mut entry = entry(Part::Default, &checkpoint.names(), is_known);
        // The check also fails if a file is missing. That is an incomplete model, not an unsupported one.
        if metadata.iter().all(|name| snapshot.has(name))
            && let Err(error) = check(&entry.source, &snapshot.dir)
            && (is_known || error.kind() == ErrorKind::Unsupported)
        {
            entry.unsupported = Some(error.to_string());
        }
        entries.push(entry);
    }
    entries
}

/// Returns the bytes freed, or `None` if the cache had nothing of the source.
pub(crate) fn remove(
    source: &HubSource,
    hub_cache: &Path,
    monitor: Monitor,
) -> Result<Option<u64>> {
    let cache = RepoCache::new(hub_cache, &source.repo);
    if cache.dir.symlink_metadata().is_err() {
        return Ok(None);
    }
    let _lock = Lock::exclusive(&cache.repo_lock(), &source.repo, monitor)?;
    // Other tools know nothing of that lock, but hold a blob's own while they download it.
    for partial in cache.partials() {
        let hash = disk::name(&partial).split('.').next().unwrap_or_default();
        Lock::exclusive(&cache.blob_lock(hash), &source.repo, monitor)?;
    }
    if source.revision.is_none() && source.part == Part::Default {
        return disk::remove(&cache.dir).map(Some);
    }
    let Some(commit) = cache.commit(source.revision()) else { return Ok(None) };
    let snapshot = cache.snapshot(&commit);
    let names = doomed_names(&snapshot, &source.part);
    if names.is_empty() && !(source.part == Part::Default && snapshot.dir.exists()) {
        return Ok(None);
    }

    let hashes: BTreeSet<_> = names.iter().filter_map(|name| snapshot.hash(name)).collect();
    // Where the cache has hard links, deleting one name of a file frees nothing.
    let before = disk::stored_bytes(&cache.dir);
    for name in &names {
        disk::remove(&snapshot.dir.join(name))?;
    }
    let links = disk::files_under(&cache.snapshots());
    let in_use: BTreeSet<_> = links.iter().filter_map(|link| linked_hash(link)).collect();
    for hash in hashes.difference(&in_use) {
        disk::remove(&cache.blob(hash))?;
        disk::remove(&cache.partial(hash))?;
    }
    if snapshot.touched().is_empty() {
        for revision in cache.revisions_at(&commit) {
            disk::remove(&cache.ref_path(&revision))?;
        }
        disk::remove(&snapshot.dir)?;
        disk::remove(&cache.listing_path(&commit))?;
    }
    if disk::children(&cache.snapshots())?.is_empty() {
        disk::remove(&cache.dir)?;
    }
    Ok(Some(before.saturating_sub(disk::stored_bytes(&cache.dir))))
}

/// The files on disk that `part` stands for and nothing else needs.
fn doomed_names(snapshot: &Snapshot, part: &Part) -> Vec<String> {
    let mut touched = snapshot.touched();
    let present: Names = touched.iter().map(String::as_str).collect();
    let models = select::models(&present);
    let first_shard = match part {
        Part::Default => return touched,
        Part::File(name) => Some(shards::first(name)),
        Part::Quantization(_) => {
            let listed = snapshot.listing.as_ref().map(|listing| select::models(&listing.names()));
            select::best_model(listed.as_ref().unwrap_or(&models), part).cloned()
        }
    };
    let Some(first_shard) = first_shard else { return Vec::new() };
    let takes_projector = part.quantization().is_some() && models.iter().eq([&first_shard]);
    let mut companions = voices::companions(&first_shard, &present);
    for other in present.iter().filter(|name| **name != first_shard && voices::is_onnx(name)) {
        let shared = voices::companions(other, &present);
        companions.retain(|name| !shared.contains(name));
    }
    touched.retain(|name| {
        shards::first(name) == first_shard
            || companions.contains(name)
            || (takes_projector && select::is_projector(name))
    });
    touched
}
