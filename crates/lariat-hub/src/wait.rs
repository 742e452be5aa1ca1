//! Sleeping, and waiting for blocking calls, in ways that notice a cancel.

use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender, sync_channel};
use std::thread;
use std::time::{Duration, Instant};

use lariat_core::{CancelToken, Error, Result};

pub(crate) const POLL: Duration = Duration::from_millis(5);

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
