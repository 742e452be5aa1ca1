//! Every way in which this crate waits. Each one notices a cancel.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use lariat_core::{CancelToken, Error, Monitor, Progress, Result, Stage};
use same_file::Handle;

use crate::disk::{self, IoContext};

const POLL: Duration = Duration::from_millis(5);

pub(crate) fn sleep(duration: Duration, cancel: &CancelToken) -> Result<()> {
    let start = Instant::now();
    while start.elapsed() < duration {
        cancel.check()?;
        thread::sleep(POLL);
    }
    cancel.check()
}

/// Calls that cannot be interrupted (DNS, connect, read, fsync), run on a thread of their own.
///
/// A cancel abandons the thread, which ends when its call returns. So it must hold no lock and
/// change no file.
pub(crate) struct Background<T>(Receiver<T>);

impl<T: Send + 'static> Background<T> {
    pub fn spawn(work: impl FnOnce(SyncSender<T>) + Send + 'static) -> Result<Self> {
        let (sender, receiver) = sync_channel(16);
        thread::Builder::new()
            .name("lariat-hub".into())
            .spawn(move || work(sender))
            .map_err(|error| Error::download(format!("cannot start a thread: {error}")))?;
        Ok(Self(receiver))
    }

    pub fn next(&self, cancel: &CancelToken) -> Result<T> {
        loop {
            cancel.check()?;
            match self.0.recv_timeout(POLL) {
                Ok(message) => return Ok(message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::download("a download thread stopped without a result"));
                }
            }
        }
    }
}

/// A lock across threads and processes, which the system releases when its holder dies.
///
/// Its file is never deleted: a waiter would be left holding a file that nobody else can open.
pub(crate) struct Lock {
    _file: Handle,
}

impl Lock {
    pub fn exclusive(path: &Path, item: &str, monitor: Monitor) -> Result<Self> {
        Self::acquire(path, item, monitor, File::try_lock)
    }

    pub fn shared(path: &Path, item: &str, monitor: Monitor) -> Result<Self> {
        Self::acquire(path, item, monitor, File::try_lock_shared)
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
