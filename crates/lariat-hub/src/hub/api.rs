//! The hub's HTTP API: a revision's commit, a commit's files, and a file's URL.

use std::collections::BTreeMap;

use lariat_core::{Error, Monitor, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::Uri;

use super::listing::{ListedFile, Listing};
use crate::digest::{SHA1_DIGITS, is_hex};
use crate::net::{Client, follow, printable};
use crate::select::MAX_FILES;
use crate::source::HubSource;

/// The hub sends 1,000 entries a page, in well under 1 MiB.
const MAX_PAGE_BYTES: usize = 8 << 20;
const MAX_PAGES: usize = 100;

const PATH_STEP: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const PATH: &AsciiSet = &PATH_STEP.remove(b'/');

#[derive(Deserialize)]
struct Revision {
    sha: String,
}

#[derive(Deserialize)]
struct TreeEntry {
    #[serde(rename = "type")]
    kind: String,
    path: String,
    #[serde(default)]
    oid: String,
    #[serde(default)]
    size: u64,
    lfs: Option<Lfs>,
    #[serde(rename = "xetHash")]
    xet_hash: Option<String>,
}

#[derive(Deserialize)]
struct Lfs {
    oid: String,
    size: u64,
}

pub(super) struct Api<'a> {
    pub client: &'a Client,
    pub source: &'a HubSource,
    pub monitor: Monitor<'a>,
}

impl Api<'_> {
    /// The commit that the source's revision names now.
    pub fn commit(&self) -> Result<String> {
        let revision = utf8_percent_encode(self.source.revision(), PATH_STEP);
        let path = format!("api/models/{}/revision/{revision}", self.source.repo);
        let (Revision { sha }, _) = self.page(&self.client.hub_uri(&path)?)?;
        if !is_hex(&sha, SHA1_DIGITS) {
            return Err(self.fault("the hub names an invalid commit"));
        }
        Ok(sha)
    }

    pub fn listing(&self, commit: &str) -> Result<Listing> {
        let repo = &self.source.repo;
        let path = format!("api/models/{repo}/tree/{commit}?recursive=true&expand=false");
        let mut uri = self.client.hub_uri(&path)?;
        let mut files = BTreeMap::new();
        for _ in 0..MAX_PAGES {
            let (entries, next) = self.page::<Vec<TreeEntry>>(&uri)?;
            for entry in entries.into_iter().filter(|entry| entry.kind == "file") {
                let (lfs_sha256, lfs_size) = entry.lfs.map(|lfs| (lfs.oid, lfs.size)).unzip();
                let (size, blob_id) = (lfs_size.unwrap_or(entry.size), entry.oid);
                let xet_hash = entry.xet_hash;
                files.insert(
                    entry.path,
                    ListedFile { size, blob_id, lfs_sha256, lfs_size, xet_hash },
                );
            }
            match next {
                _ if files.len() > MAX_FILES => break,
                Some(next) => uri = next,
                None => {
                    return Listing::new(files, repo).map_err(|error| self.with_token_fault(error));
                }
            }
        }
        Err(self.fault(&format!("its listing has over {MAX_FILES} files or {MAX_PAGES} pages")))
    }

    /// By commit, so that a push during the download cannot mix two revisions.
    pub fn file_uri(&self, commit: &str, name: &str) -> Result<Uri> {
        let name = utf8_percent_encode(name, PATH);
        self.client.hub_uri(&format!("{}/resolve/{commit}/{name}", self.source.repo))
    }

    /// One JSON reply, and the address of the page after it.
    fn page<T: DeserializeOwned>(&self, uri: &Uri) -> Result<(T, Option<Uri>)> {
        let cancel = self.monitor.cancel;
        self.client.retrying(self.monitor, || {
            let response = self.client.get(uri, &[], &self.source.origin(), cancel)?;
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk(cancel)? {
                body.extend(chunk);
                if body.len() > MAX_PAGE_BYTES {
                    let cause = format!("the hub's reply is over {} MiB", MAX_PAGE_BYTES >> 20);
                    return Err(self.fault(&cause).into());
                }
            }
            let value = serde_json::from_slice(&body).map_err(|_| {
                self.fault(&format!("{} does not answer with the hub's JSON", printable(uri)))
            })?;
            let next = response.header("link").and_then(next_link);
            Ok((value, next.map(|next| follow(&response.uri, next)).transpose()?))
        })
    }

    /// A gated repository lists its files to anyone, so a bad token first shows as masked hashes.
    fn with_token_fault(&self, error: Error) -> Error {
        match self.client.token_fault() {
            Some(fault) => Error::download(format!("{error} ({fault})")),
            None => error,
        }
    }

    fn fault(&self, cause: &str) -> Error {
        Error::download(format!("cannot fetch {}: {cause}", self.source.origin()))
    }
}

/// The target of `<target>; rel="next"` in a `Link` header.
fn next_link(header: &str) -> Option<&str> {
    let mut links = header.split('<').filter_map(|link| link.split_once('>'));
    let next = links.find(|(_, parameters)| parameters.replace('"', "").contains("rel=next"));
    next.map(|(target, _)| target)
}
