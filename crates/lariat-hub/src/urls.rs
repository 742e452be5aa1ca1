//! Sources that are plain URLs, cached under `LARIAT_HOME`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lariat_core::{Error, Monitor, Result};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::digest::{Checksum, short_hash};
use crate::home::{Home, RECORD};
use crate::net::{Client, Transfer, printable};
use crate::source::{Pin, Source, UrlSource, parse_http};
use crate::store::CheckFile;
use crate::{Entry, Resolved, disk, shards};

/// Leaves room for shard numbers within every file system's 255 bytes.
const MAX_NAME_BYTES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    source: String,
    /// The finished files, by name.
    files: BTreeMap<String, Stored>,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    size: u64,
    validator: Option<String>,
}

/// The place of one URL in the cache.
pub(crate) struct UrlEntry<'a> {
    home: &'a Home,
    url: &'a UrlSource,
    /// The URL without its secrets.
    address: String,
    /// Tells apart the files behind one address.
    pin: Option<Pin>,
    dir: PathBuf,
    /// Every shard's URL and file name.
    shards: Vec<(Uri, String)>,
}

impl<'a> UrlEntry<'a> {
    pub fn new(url: &'a UrlSource, home: &'a Home) -> Result<Self> {
        let address = printable(&url.uri);
        // A query may choose the file, so it is part of the key, unless a hash says which file.
        let query_id = url.uri.query().map(|query| Pin::Id(short_hash(query)));
        let pin = url.pin.clone().or(query_id);
        let folder = match &pin {
            Some(Pin::Sha256(key) | Pin::Id(key)) => format!("{}-{key}", short_hash(&address)),
            None => short_hash(&address),
        };
        let shards = shard_urls(&url.uri);
        if shards.len() > 1 && matches!(pin, Some(Pin::Sha256(_))) {
            return Err(Error::unsupported(
                "#sha256 on a split model",
                "it can check one file only",
            ));
        }
        Ok(Self { home, url, address, pin, dir: home.urls().join(folder), shards })
    }

    pub fn cached(&self) -> Option<Resolved> {
        let record = self.record();
        self.shards.iter().all(|(_, name)| self.has(&record, name)).then(|| self.locate())
    }

    pub fn offline_error(&self) -> Error {
        let source = self.source();
        Error::download(format!(
            "{source} is not in the cache, and offline mode (HF_HUB_OFFLINE) forbids a download"
        ))
    }

    pub fn download(
        &self,
        client: &Client,
        refresh: bool,
        check_file: CheckFile,
        monitor: Monitor,
    ) -> Result<Resolved> {
        self.shards.iter().try_for_each(|(_, name)| check_file(&self.dir.join(name)))?;
        if matches!(self.url.pin, Some(Pin::Id(_))) {
            let source = self.source();
            let cause = "the query of its URL was not stored; give the full URL to download it";
            return Err(Error::download(format!("cannot fetch {source}: {cause}")));
        }
        let _lock = self.home.lock(&self.dir, &self.address, monitor)?;
        let mut record = Record { source: self.source(), ..self.record() };
        let checksum = match &self.pin {
            Some(Pin::Sha256(hash)) => Some(Checksum::Sha256(hash)),
            _ => None,
        };
        let mut wanted = Vec::new();
        for (index, (uri, name)) in self.shards.iter().enumerate() {
            let may_change = refresh && checksum.is_none();
            if !self.has(&record, name)
                || (may_change && has_changed(uri, &record.files[name], client, monitor)?)
            {
                wanted.push((index + 1, uri, name));
            }
        }
        // A single file stays usable until it is replaced. Old and new shards must never mix.
        if self.shards.len() > 1 {
            for (_, _, name) in &wanted {
                record.files.remove(*name);
            }
        }
        disk::write_json(&self.dir.join(RECORD), &record)?;
        for (number, uri, name) in wanted {
            let destination = self.file(name);
            let transfer = Transfer {
                uri,
                item: name,
                subject: &printable(uri),
                size: None,
                checksum,
                partial: &self.dir.join(format!("{number}.incomplete")),
                destination: &destination,
            };
            let validator =
                transfer.run(client, monitor).inspect_err(|_| self.discard_if_empty())?;
            let size = disk::size(&destination).unwrap_or_default();
            record.files.insert(name.clone(), Stored { size, validator });
            disk::write_json(&self.dir.join(RECORD), &record)?;
        }
        Ok(self.locate())
    }

    /// A bare address that has no entry of its own stands for all its queries and hashes.
    pub fn remove(&self, monitor: Monitor) -> Result<Option<u64>> {
        let mut entries = vec![self.dir.clone()];
        if self.pin.is_none() && !self.dir.exists() {
            entries = disk::children(&self.home.urls())?;
            entries.retain(|entry| disk::name(entry).starts_with(disk::name(&self.dir)));
        }
        self.home.remove(&entries, monitor)
    }

    /// Keeps a mistyped URL out of the list. The download's own error is the one to report.
    fn discard_if_empty(&self) {
        if contents(&self.dir).iter().all(|file| disk::size(file) == Some(0)) {
            let _ = disk::remove(&self.dir);
        }
    }

    fn source(&self) -> String {
        format!("{}{}", self.address, self.pin.as_ref().map(Pin::to_string).unwrap_or_default())
    }

    fn record(&self) -> Record {
        disk::read_json(&self.dir.join(RECORD)).unwrap_or_default()
    }

    fn file(&self, name: &str) -> PathBuf {
        self.dir.join("files").join(name)
    }

    fn has(&self, record: &Record, name: &str) -> bool {
        record.files.get(name).is_some_and(|file| disk::size(&self.file(name)) == Some(file.size))
    }

    fn locate(&self) -> Resolved {
        let weights = self.shards.iter().map(|(_, name)| self.file(name)).collect();
        Resolved::Files { weights, projector: None }
    }
}

pub(crate) fn list(home: &Home) -> Result<Vec<Entry>> {
    let describe = |dir: &Path| {
        let record: Record = disk::read_json(&dir.join(RECORD))?;
        let Ok(Source::Url(url)) = Source::parse(&record.source) else { return None };
        let entry = UrlEntry::new(&url, home).ok().filter(|entry| entry.dir == dir)?;
        Some((entry.source(), entry.cached().is_some()))
    };
    let entries = disk::children(&home.urls())?.into_iter().filter(|dir| dir.is_dir()).map(|dir| {
        let (source, complete) = describe(&dir).unwrap_or((dir.display().to_string(), false));
        Entry::new(source, contents(&dir), complete)
    });
    Ok(entries.collect())
}

fn contents(dir: &Path) -> Vec<PathBuf> {
    let mut files = disk::files_under(dir);
    files.retain(|file| *file != dir.join(RECORD));
    files
}

/// Asks with GET and drops the body, because a signed URL is not valid for HEAD.
fn has_changed(uri: &Uri, stored: &Stored, client: &Client, monitor: Monitor) -> Result<bool> {
    if stored.validator.is_none() {
        return Ok(true);
    }
    let cancel = monitor.cancel;
    let response = client.retrying(monitor, || client.get(uri, &[], &printable(uri), cancel))?;
    Ok(response.validator() != stored.validator)
}

fn shard_urls(uri: &Uri) -> Vec<(Uri, String)> {
    let url = uri.to_string();
    let (address, query) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (folder, name) = address.rsplit_once('/').unwrap_or(("", address));
    let shard = |name: String| {
        let sibling = parse_http(&format!("{folder}/{name}{query}"));
        (sibling.unwrap_or_else(|| uri.clone()), file_name(&name))
    };
    shards::all(name).into_iter().map(shard).collect()
}

/// A safe name that keeps the end of the URL's own, where the shard numbers are.
fn file_name(encoded: &str) -> String {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
    let name = percent_decode_str(encoded).decode_utf8_lossy().replace(|c| !is_plain(c), "_");
    match name[name.len().saturating_sub(MAX_NAME_BYTES)..].trim_matches('.') {
        "" => "model".to_owned(),
        name => name.to_owned(),
    }
}
