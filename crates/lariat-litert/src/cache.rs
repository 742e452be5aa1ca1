//! The folder in which LiteRT-LM keeps a bundle's repacked weights.
//!
//! The runtime takes no lock and trusts whatever it finds, so two writers, or one that was killed,
//! give crashes and nonsense. It may write during any load, so every load holds the lock, and the
//! record that marks the folder complete is absent for as long as the load runs.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use lariat_core::{Error, Monitor, Progress, Result, Stage};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};

use crate::home::{Home, RUNTIME_VERSION};

const RECORD: &str = "whole.json";

#[derive(PartialEq, Serialize, Deserialize)]
struct Record {
    bundle: PathBuf,
    /// Changes when the bundle or the runtime does.
    stamp: String,
    /// The runtime's files, with their sizes.
    files: Vec<(String, u64)>,
}

/// One bundle's folder, locked until this is dropped.
pub struct CompileCache {
    pub folder: PathBuf,
    bundle: PathBuf,
    stamp: String,
    _lock: File,
}

impl CompileCache {
    /// Waits for other loads of the bundle, and empties the folder unless it is known to be whole.
    pub fn lock(home: &Home, bundle: &Path, device: &str, monitor: Monitor) -> Result<Self> {
        let root = home.compiled();
        let failed = |error| unusable(&root, error);
        let real = fs::canonicalize(bundle).map_err(failed)?;
        let key = digest(&SHA256, format!("{device} {}", real.display()).as_bytes());
        let folder = root.join(hex::encode(&key.as_ref()[..8]));
        fs::create_dir_all(&root).map_err(failed)?;

        let mut attempts = 0_u64;
        let lock = loop {
            monitor.cancel.check()?;
            if let Some(lock) = try_lock(&folder).map_err(failed)? {
                break lock;
            }
            // Each report is also a sign of life, without which a long wait would be a stall.
            if attempts.is_multiple_of(200) {
                let name = bundle.file_name().unwrap_or_default().to_string_lossy();
                (monitor.report)(Progress::new(Stage::Wait, name, 0, None));
            }
            attempts += 1;
            std::thread::sleep(Duration::from_millis(5));
        };
        let stamp = stamp(&real).map_err(failed)?;
        let cache = Self { folder, bundle: real, stamp, _lock: lock };
        cache.open(&root).map_err(failed)?;
        Ok(cache)
    }

    fn open(&self, root: &Path) -> io::Result<()> {
        if read_record(&self.folder).is_some_and(|old| self.record().is_ok_and(|now| now == old)) {
            return fs::remove_file(self.folder.join(RECORD));
        }
        match fs::remove_dir_all(&self.folder) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        remove_orphans(root);
        fs::create_dir(&self.folder)
    }

    /// The bundle under the one name that the runtime ever sees, which it requires to end in
    /// `.litertlm` and puts in the names of its files.
    pub fn link(&self) -> Result<PathBuf> {
        let link = self.folder.join("model.litertlm");
        #[cfg(unix)]
        let made = std::os::unix::fs::symlink(&self.bundle, &link);
        #[cfg(not(unix))]
        let made = match self.bundle.extension() {
            Some(extension) if extension == "litertlm" => return Ok(self.bundle.clone()),
            _ => fs::hard_link(&self.bundle, &link),
        };
        match made {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                Err(unusable(&self.folder, error))
            }
            _ => Ok(link),
        }
    }

    /// Records that the folder is complete, after a load that succeeded.
    pub fn commit(self) -> Result<()> {
        let write = || {
            let record = self.record()?;
            for (name, _) in &record.files {
                File::options().append(true).open(self.folder.join(name))?.sync_all()?;
            }
            fs::write(self.folder.join(RECORD), serde_json::to_vec(&record)?)
        };
        write().map_err(|error| unusable(&self.folder, error))
    }

    fn record(&self) -> io::Result<Record> {
        let mut files = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let (name, metadata) =
                (entry.file_name().to_string_lossy().into_owned(), entry.metadata()?);
            if metadata.is_file() && name != RECORD && name != "model.litertlm" {
                files.push((name, metadata.len()));
            }
        }
        files.sort();
        Ok(Record { bundle: self.bundle.clone(), stamp: self.stamp.clone(), files })
    }
}

fn unusable(folder: &Path, error: io::Error) -> Error {
    Error::model(format!(
        "cannot keep LiteRT-LM's compile cache in {}: {error}; set LARIAT_HOME to a writable folder",
        folder.display()
    ))
}

/// The lock file is never deleted: a waiter would be left holding one that nobody else can open.
fn try_lock(folder: &Path) -> io::Result<Option<File>> {
    let file = File::options().create(true).append(true).open(folder.with_extension("lock"))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

fn read_record(folder: &Path) -> Option<Record> {
    serde_json::from_slice(&fs::read(folder.join(RECORD)).ok()?).ok()
}

/// Each folder is as large as its model, so those that can never be used again are freed.
fn remove_orphans(root: &Path) {
    let is_orphan = |folder: &Path| read_record(folder).is_none_or(|it| !it.bundle.exists());
    for folder in fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path()) {
        if folder.is_dir()
            && is_orphan(&folder)
            && let Ok(Some(_lock)) = try_lock(&folder)
            && is_orphan(&folder)
        {
            let _ = fs::remove_dir_all(&folder);
        }
    }
}

fn stamp(bundle: &Path) -> io::Result<String> {
    let metadata = fs::metadata(bundle)?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let stamp = format!("{RUNTIME_VERSION} {} {}", metadata.len(), modified.as_nanos());
    // Another model can have the same size and modification time, but not the same inode change time.
    #[cfg(unix)]
    let stamp = {
        use std::os::unix::fs::MetadataExt;
        format!("{stamp} {}.{}", metadata.ctime(), metadata.ctime_nsec())
    };
    Ok(stamp)
}
