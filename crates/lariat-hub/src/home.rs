//! The layout under `LARIAT_HOME`.
//!
//! ```text
//! v1/urls/<address hash>[-<pin>]/entry.json, files/<name>, <shard>.incomplete
//! v1/imports/<origin hash>/entry.json, <fingerprint>-<recipe>.gguf, building/
//! v1/locks/<entry folder's name>.lock
//! ```
//!
//! A change that an older release would misread takes a new version folder.

use std::path::{Path, PathBuf};

use lariat_core::{Monitor, Result};

use crate::disk;
use crate::lock::Lock;

const FORMAT_VERSION: &str = "v1";

/// The file in each entry's folder that says which source it came from.
pub(crate) const RECORD: &str = "entry.json";

pub(crate) struct Home(PathBuf);

impl Home {
    pub fn new(home: &Path) -> Self {
        Self(home.join(FORMAT_VERSION))
    }

    pub fn urls(&self) -> PathBuf {
        self.0.join("urls")
    }

    pub fn imports(&self) -> PathBuf {
        self.0.join("imports")
    }

    /// Whether this is an entry's own folder. An entry that has lost its record is listed by that path.
    pub fn is_entry(&self, path: &Path) -> bool {
        path.file_name().is_some()
            && path.parent().is_some_and(|parent| parent == self.urls() || parent == self.imports())
    }

    pub fn lock(&self, entry: &Path, item: &str, monitor: Monitor) -> Result<Lock> {
        let path = self.0.join("locks").join(format!("{}.lock", disk::name(entry)));
        Lock::exclusive(&path, item, monitor)
    }

    /// Deletes those of these entries that exist. Returns the bytes freed, or `None` if none did.
    pub fn remove(&self, entries: &[PathBuf], monitor: Monitor) -> Result<Option<u64>> {
        let mut freed = None;
        for entry in entries.iter().filter(|entry| entry.exists()) {
            let _lock = self.lock(entry, "", monitor)?;
            *freed.get_or_insert(0) += disk::remove(entry)?;
        }
        Ok(freed)
    }
}
