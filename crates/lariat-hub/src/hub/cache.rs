//! One repository in the Hugging Face cache.
//!
//! ```text
//! models--owner--name/blobs/<hash>[.incomplete]
//!                     refs/<revision>              holds a commit
//!                     snapshots/<commit>/<file>    links to a blob
//!                     trees/<commit>.json          the commit's listing
//! .locks/models--owner--name/<hash>.lock
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use lariat_core::Result;

use super::listing::Listing;
use crate::digest::{SHA1_DIGITS, is_hex};
use crate::disk::{self, IoContext};
use crate::select::{Selection, select};
use crate::source::{Part, is_repo};

const PREFIX: &str = "models--";

pub(super) struct RepoCache {
    /// `owner/name`.
    pub repo: String,
    pub dir: PathBuf,
    locks: PathBuf,
}

impl RepoCache {
    pub fn new(hub_cache: &Path, repo: &str) -> Self {
        let folder = format!("{PREFIX}{}", repo.replace('/', "--"));
        let locks = hub_cache.join(".locks").join(&folder);
        Self { repo: repo.to_owned(), dir: hub_cache.join(folder), locks }
    }

    pub fn all(hub_cache: &Path) -> Result<Vec<Self>> {
        let folders = disk::children(hub_cache)?;
        let names = folders.iter().filter_map(|folder| disk::name(folder).strip_prefix(PREFIX));
        let repos = names.map(|name| name.replace("--", "/")).filter(|repo| is_repo(repo));
        Ok(repos.map(|repo| Self::new(hub_cache, &repo)).collect())
    }

    pub fn blob(&self, hash: &str) -> PathBuf {
        self.dir.join("blobs").join(hash)
    }

    pub fn partial(&self, hash: &str) -> PathBuf {
        self.blob(&format!("{hash}.incomplete"))
    }

    /// Every unfinished download, other tools' included.
    pub fn partials(&self) -> Vec<PathBuf> {
        let mut blobs = disk::files_under(&self.dir.join("blobs"));
        blobs.retain(|blob| disk::name(blob).ends_with(".incomplete"));
        blobs
    }

    /// The lock that `huggingface_hub` takes for the same blob.
    pub fn blob_lock(&self, hash: &str) -> PathBuf {
        self.locks.join(format!("{hash}.lock"))
    }

    /// Shared among pulls and exclusive to a removal. It is taken before any blob's lock.
    pub fn repo_lock(&self) -> PathBuf {
        self.locks.join("lariat.lock")
    }

    pub fn snapshots(&self) -> PathBuf {
        self.dir.join("snapshots")
    }

    pub fn listing_path(&self, commit: &str) -> PathBuf {
        self.dir.join("trees").join(format!("{commit}.json"))
    }

    pub fn ref_path(&self, revision: &str) -> PathBuf {
        self.dir.join("refs").join(revision)
    }

    /// The commit that a revision named when it was last pulled.
    pub fn commit(&self, revision: &str) -> Option<String> {
        if is_hex(revision, SHA1_DIGITS) {
            return Some(revision.to_owned());
        }
        let text = fs::read_to_string(self.ref_path(revision)).ok()?;
        Some(text.trim().to_owned()).filter(|commit| is_hex(commit, SHA1_DIGITS))
    }

    pub fn set_commit(&self, revision: &str, commit: &str) -> Result<()> {
        if self.commit(revision).as_deref() == Some(commit) {
            return Ok(());
        }
        disk::write_atomically(&self.ref_path(revision), commit.as_bytes())
    }

    /// The branches and tags that name a commit.
    pub fn revisions_at(&self, commit: &str) -> Vec<String> {
        let refs = self.dir.join("refs");
        let files = disk::files_under(&refs);
        let names = files.iter().filter_map(|file| disk::relative_name(file, &refs));
        names.filter(|name| self.commit(name).as_deref() == Some(commit)).collect()
    }

    pub fn snapshot(&self, commit: &str) -> Snapshot<'_> {
        Snapshot {
            cache: self,
            commit: commit.to_owned(),
            dir: self.snapshots().join(commit),
            listing: Listing::read(&self.listing_path(commit), &self.repo),
        }
    }
}

/// What the cache has of one commit, which may be nothing.
pub(super) struct Snapshot<'a> {
    pub cache: &'a RepoCache,
    pub commit: String,
    pub dir: PathBuf,
    /// Absent when a tool that keeps no listings made the snapshot, or when `huggingface_hub` did
    /// for another user: it lets only the owner read one.
    pub listing: Option<Listing>,
}

impl Snapshot<'_> {
    /// Whether the file is there, at its listed size if that is known.
    pub fn has(&self, name: &str) -> bool {
        let size = disk::size(&self.dir.join(name));
        match &self.listing {
            Some(listing) => listing.file(name).is_some_and(|file| Some(file.size) == size),
            None => size.is_some(),
        }
    }

    /// Whether the file's contents are there, if only as part of another commit.
    pub fn has_blob(&self, name: &str) -> bool {
        let listed = self.listing.as_ref().and_then(|listing| listing.file(name));
        listed.is_some_and(|file| {
            disk::size(&self.cache.blob(file.checksum().hex())) == Some(file.size)
        })
    }

    /// The name of the file's blob.
    pub fn hash(&self, name: &str) -> Option<String> {
        match self.listing.as_ref().and_then(|listing| listing.file(name)) {
            Some(file) => Some(file.checksum().hex().to_owned()),
            None => linked_hash(&self.dir.join(name)),
        }
    }

    /// The file's unfinished download, if there is one.
    pub fn partial(&self, name: &str) -> Option<PathBuf> {
        Some(self.cache.partial(&self.hash(name)?)).filter(|partial| partial.exists())
    }

    /// The files that have been started or finished, dangling links included.
    pub fn touched(&self) -> Vec<String> {
        let links = disk::files_under(&self.dir);
        let linked = links.iter().filter_map(|link| disk::relative_name(link, &self.dir));
        let listed = self.listing.iter().flat_map(Listing::names);
        let started = listed.filter(|name| self.partial(name).is_some());
        linked.chain(started.map(String::from)).collect()
    }

    /// The choice among the files that are there, for a user who cannot add the others.
    pub fn select_present(&self, part: &Part) -> Option<Selection> {
        let touched = self.touched();
        let present = touched.iter().map(String::as_str).filter(|name| self.has(name));
        select(&present.collect(), part, "").ok()
    }

    pub fn link(&self, name: &str, hash: &str) -> Result<()> {
        let link = self.dir.join(name);
        disk::create_parent(&link)?;
        disk::remove(&link)?;
        // Relative, so that the cache can be moved or mounted elsewhere.
        let mut target: PathBuf = std::iter::repeat_n("..", name.split('/').count() + 1).collect();
        target.extend(["blobs", hash]);
        #[cfg(unix)]
        let linked = std::os::unix::fs::symlink(target, &link);
        #[cfg(windows)]
        let linked = std::os::windows::fs::symlink_file(target, &link);
        // Windows often forbids symbolic links, Wine reports one that it has not made, and FAT and
        // browsers have neither kind.
        let blob = self.cache.blob(hash);
        linked
            .and_then(|()| link.symlink_metadata().map(drop))
            .or_else(|_| fs::hard_link(&blob, &link))
            .or_else(|_| fs::rename(&blob, &link))
            .context("create", &link)
    }
}

/// The name of the blob that a snapshot's link leads to.
pub(super) fn linked_hash(link: &Path) -> Option<String> {
    Some(disk::name(&fs::read_link(link).ok()?).to_owned()).filter(|hash| !hash.is_empty())
}
