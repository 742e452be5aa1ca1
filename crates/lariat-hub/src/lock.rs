//! File locks, whose wait reports progress and notices a cancel.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::thread;

#[cfg(target_os = "emscripten")]
use lariat_browser::try_lock;
use lariat_core::{Monitor, Progress, Result, Stage};
use same_file::Handle;

use crate::disk::{self, IoContext};
use crate::wait::POLL;

/// A lock across threads and processes, which the system releases when its holder dies.
///
/// Its file is never deleted: a waiter would be left holding a file that nobody else can open.
pub(crate) struct Lock {
    _file: Handle,
}

impl Lock {
    pub fn exclusive(path: &Path, item: &str, monitor: Monitor) -> Result<Self> {
        Self::acquire(path, item, monitor, |file| try_lock(file, false))
    }

    pub fn shared(path: &Path, item: &str, monitor: Monitor) -> Result<Self> {
        Self::acquire(path, item, monitor, |file| try_lock(file, true))
    }

    fn acquire(
        path: &Path,
        item: &str,
        monitor: Monitor,
        try_lock: fn(&File) -> Result<(), TryLockError>,
    ) -> Result<Self> {
        let mut reported = false;
        loop {
            monitor.cancel.check()?;
            let file = disk::open_for_append(path)?;
            match try_lock(&file) {
                Ok(()) => {
                    // Some versions of Python's filelock do delete the file as they release it.
                    let held = Handle::from_file(file).context("lock", path)?;
                    if Handle::from_path(path).is_ok_and(|current| current == held) {
                        return Ok(Self { _file: held });
                    }
                }
                Err(TryLockError::WouldBlock) if reported => {}
                Err(TryLockError::WouldBlock) => {
                    (monitor.report)(Progress::new(Stage::Wait, item, 0, None));
                    reported = true;
                }
                Err(TryLockError::Error(error)) => return Err(error).context("lock", path),
            }
            thread::sleep(POLL);
        }
    }
}

#[cfg(not(target_os = "emscripten"))]
fn try_lock(file: &File, shared: bool) -> Result<(), TryLockError> {
    if shared { file.try_lock_shared() } else { file.try_lock() }
}
