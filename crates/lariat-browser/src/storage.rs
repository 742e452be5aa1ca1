//! The origin's private file system: its quota, and locks across tabs.

use std::fs::{File, TryLockError};
use std::io;
use std::os::fd::AsRawFd;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::ffi::call;

/// What the browser says of this site's storage, in bytes.
#[derive(Deserialize)]
pub struct Estimate {
    /// What it holds.
    pub usage: u64,
    /// What it may hold. A browser can report more than it then allows.
    pub quota: u64,
}

/// Asks `navigator.storage`.
pub fn estimate_storage() -> io::Result<Estimate> {
    call("estimateStorage", Value::Null)
}

/// [`File::try_lock`], as a Web Lock. It is held until the file is closed, or its Worker ends.
pub fn try_lock(file: &File, shared: bool) -> Result<(), TryLockError> {
    match call("tryLock", json!({ "descriptor": file.as_raw_fd(), "shared": shared })) {
        Ok(true) => Ok(()),
        Ok(false) => Err(TryLockError::WouldBlock),
        Err(error) => Err(TryLockError::Error(error)),
    }
}
