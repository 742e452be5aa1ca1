//! Resolves an `hf://` source: from the cache if it is all there, and otherwise by downloading.

use std::fs;
use std::path::Path;

use lariat_core::{Error, Monitor, Result};

use super::api::Api;
use super::cache::{RepoCache, Snapshot};
use super::listing::Listing;
use crate::digest::short_hash;
use crate::disk::{self, IoContext};
use crate::lock::Lock;
use crate::net::{Client, Transfer};
use crate::select::{Selection, select};
use crate::source::{HubSource, Part};
use crate::store::CheckFile;
use crate::{Resolved, shards, voices};

pub(crate) struct Pull<'a> {
    source: &'a HubSource,
    cache: RepoCache,
    monitor: Monitor<'a>,
}

impl<'a> Pull<'a> {
    pub fn new(source: &'a HubSource, hub_cache: &Path, monitor: Monitor<'a>) -> Self {
        Self { source, cache: RepoCache::new(hub_cache, &source.repo), monitor }
    }

    /// Uses no network. When the snapshot is whole it writes nothing, so a read-only cache works.
    pub fn cached(&self, offline: bool) -> Result<Option<Resolved>> {
        let Some(snapshot) = self.current_snapshot() else { return Ok(None) };
        let selection = match (&snapshot.listing, &self.source.part) {
            (Some(listing), _) => self.select(listing).ok(),
            // A file's own name says what belongs with it. Any other choice needs the listing.
            (None, Part::File(name)) if !voices::is_onnx(name) => Some(Selection::Files {
                weights: shards::all(name),
                projector: None,
                companions: Vec::new(),
            }),
            // A voice that another tool fetched is whole if its settings or styles came with it.
            (None, part @ Part::File(_)) => snapshot.select_present(part).filter(|present| {
                present.names().iter().any(|name| name.ends_with(".json") || name.ends_with(".bin"))
            }),
            (None, _) => None,
        };
        if let Some(whole) = selection.as_ref().filter(|selection| is_whole(&snapshot, selection)) {
            return Ok(Some(self.locate(&snapshot, whole)));
        }
        let lacks_listing = offline && disk::is_private(&self.cache.listing_path(&snapshot.commit));
        if lacks_listing || disk::is_read_only(&self.cache.dir) {
            return Ok(self.as_it_is(&snapshot, selection));
        }
        let Some(selection) = selection else { return Ok(None) };
        let mut unlinked = selection.names();
        unlinked.retain(|name| !snapshot.has(name));
        // Pulling another part of the repository moves the revision on, but keeps these blobs.
        if !unlinked.iter().all(|name| snapshot.has_blob(name)) {
            return Ok(None);
        }
        let _lock = Lock::shared(&self.cache.repo_lock(), &self.source.repo, self.monitor)?;
        for name in unlinked {
            self.place(&snapshot, name, None)?;
        }
        Ok(Some(self.locate(&snapshot, &selection)))
    }

    /// The model that a snapshot's owner put there, which may be another than the `preferred`.
    fn as_it_is(&self, snapshot: &Snapshot, preferred: Option<Selection>) -> Option<Resolved> {
        let (source, present) = (self.source, snapshot.select_present(&self.source.part)?);
        for name in preferred.iter().flat_map(Selection::names).filter(|name| !snapshot.has(name)) {
            tracing::warn!("the cache is read-only and lacks {name}; {source} is used without it");
        }
        // The owner may add a file later, and an import must then be made again.
        let fingerprint = short_hash(&format!("{} {}", snapshot.commit, present.names().join(" ")));
        Some(present.locate(&snapshot.dir, &source.part, source.origin(), fingerprint))
    }

    /// Why [`Self::cached`] was not enough.
    pub fn offline_error(&self) -> Error {
        let state = match self.current_snapshot().filter(|snapshot| snapshot.dir.is_dir()) {
            None => "is not in the cache".to_owned(),
            Some(Snapshot { listing: None, dir, .. }) => format!(
                "was cached without a list of its files, so it may be incomplete (to use it as it \
                 is, give the path {})",
                dir.display()
            ),
            Some(ref snapshot @ Snapshot { listing: Some(ref listing), .. }) => {
                let selection = match self.select(listing) {
                    Ok(selection) => selection,
                    Err(error) => return error,
                };
                let missing = selection.names().into_iter().find(|name| !snapshot.has(name));
                format!("lacks {} in the cache", missing.unwrap_or("a file"))
            }
        };
        Error::download(format!(
            "{} {state}, and offline mode (HF_HUB_OFFLINE) forbids a download",
            self.source
        ))
    }

    pub fn download(
        &self,
        client: &Client,
        check_file: CheckFile,
        check: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<Resolved> {
        let api = Api { client, source: self.source, monitor: self.monitor };
        let commit = api.commit()?;
        let mut snapshot = self.cache.snapshot(&commit);
        let listing = snapshot.listing.take().map_or_else(|| api.listing(&commit), Ok)?;
        let selection = self.select(&listing)?;
        selection.names().into_iter().try_for_each(|name| check_file(&snapshot.dir.join(name)))?;
        if disk::is_read_only(&self.cache.dir) {
            snapshot.listing = Some(listing);
            return self.already_there(&snapshot, &selection);
        }

        let _lock = Lock::shared(&self.cache.repo_lock(), &self.source.repo, self.monitor)?;
        fs::create_dir_all(&snapshot.dir).context("create", &snapshot.dir)?;
        if self.cache.snapshot(&commit).listing.is_none() {
            disk::write_json(&self.cache.listing_path(&commit), &listing)?;
        }
        snapshot.listing = Some(listing);
        // A first pull is named at once, so that it can be listed and removed while partial. An
        // update moves the name last, so that the old commit works until the new one is whole.
        let revision = self.source.revision();
        if self.cache.commit(revision).is_none() {
            self.cache.set_commit(revision, &commit)?;
        }
        if let Selection::Checkpoint { metadata, weights } = &selection {
            for name in metadata {
                self.place(&snapshot, name, Some(&api))?;
                weights.iter().try_for_each(|name| check_file(&snapshot.dir.join(name)))?;
            }
            if !weights.iter().all(|name| snapshot.has(name)) {
                check(&snapshot.dir)?;
            }
        }
        for name in selection.names() {
            self.place(&snapshot, name, Some(&api))?;
        }
        self.cache.set_commit(revision, &commit)?;
        Ok(self.locate(&snapshot, &selection))
    }

    /// The result of a pull when the cache is read-only.
    fn already_there(&self, snapshot: &Snapshot, selection: &Selection) -> Result<Resolved> {
        if let Some(name) = selection.names().into_iter().find(|name| !snapshot.has(name)) {
            return Err(Error::download(format!(
                "{} needs {name}, but {} is read-only for this user; have its owner pull the \
                 model, or set HF_HUB_CACHE to a folder of your own",
                self.source,
                self.cache.dir.display()
            )));
        }
        // A later load will not have the listing, and must find the import that this pull makes.
        let is_unlisted = self.cache.snapshot(&snapshot.commit).listing.is_none();
        let as_loaded = is_unlisted.then(|| self.as_it_is(snapshot, None)).flatten();
        Ok(as_loaded.unwrap_or_else(|| self.locate(snapshot, selection)))
    }

    /// Puts one file in the snapshot, downloading its blob unless that is there.
    fn place(&self, snapshot: &Snapshot, name: &str, api: Option<&Api>) -> Result<()> {
        if snapshot.has(name) {
            return Ok(());
        }
        let subject = format!("{}/{name}", self.source.origin());
        let gone = || Error::download(format!("{subject} was removed from the cache meanwhile"));
        let file = snapshot.listing.as_ref().and_then(|all| all.file(name)).ok_or_else(gone)?;
        let hash = file.checksum().hex();
        let _lock = Lock::exclusive(&self.cache.blob_lock(hash), name, self.monitor)?;
        if snapshot.has(name) {
            return Ok(());
        }
        if !snapshot.has_blob(name) {
            let api = api.ok_or_else(gone)?;
            let transfer = Transfer {
                uri: &api.file_uri(&snapshot.commit, name)?,
                item: name,
                subject: &subject,
                size: Some(file.size),
                checksum: Some(file.checksum()),
                partial: &self.cache.partial(hash),
                destination: &self.cache.blob(hash),
            };
            transfer.run(api.client, self.monitor)?;
        }
        snapshot.link(name, hash)
    }

    fn current_snapshot(&self) -> Option<Snapshot<'_>> {
        Some(self.cache.snapshot(&self.cache.commit(self.source.revision())?))
    }

    fn select(&self, listing: &Listing) -> Result<Selection> {
        select(&listing.names(), &self.source.part, &self.source.origin())
    }

    fn locate(&self, snapshot: &Snapshot, selection: &Selection) -> Resolved {
        let fingerprint = short_hash(&snapshot.commit);
        selection.locate(&snapshot.dir, &self.source.part, self.source.origin(), fingerprint)
    }
}

fn is_whole(snapshot: &Snapshot, selection: &Selection) -> bool {
    selection.names().iter().all(|name| snapshot.has(name))
}
