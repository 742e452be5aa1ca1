//! The one function that `lariat-web/library.js` imports besides the system calls.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;
use std::os::fd::{FromRawFd, RawFd};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// Most replies are a few numbers, or the reason for which a Worker ended.
const REPLY_BYTES: usize = 4096;

unsafe extern "C" {
    /// Returns the length of the reply, or a negative `errno`.
    fn lariat_call(request: *const u8, length: usize, reply: *mut u8, room: usize) -> i32;
}

pub fn call<T: DeserializeOwned>(name: &str, argument: Value) -> io::Result<T> {
    call_with_room(name, argument, REPLY_BYTES)
}

pub fn call_with_room<T: DeserializeOwned>(
    name: &str,
    argument: Value,
    room: usize,
) -> io::Result<T> {
    let (request, mut reply) = (serde_json::to_vec(&(name, argument))?, vec![0; room]);
    // SAFETY: both buffers have the lengths that are given, and are used only until it returns.
    let result = unsafe { lariat_call(request.as_ptr(), request.len(), reply.as_mut_ptr(), room) };
    let length = usize::try_from(result).map_err(|_| io::Error::from_raw_os_error(-result))?;
    Ok(serde_json::from_slice(&reply[..length])?)
}

/// A descriptor that a call has just opened.
pub struct Opened(pub File);

impl<'de> Deserialize<'de> for Opened {
    fn deserialize<D: Deserializer<'de>>(reply: D) -> Result<Self, D::Error> {
        // SAFETY: only `call` reads this type, and a reply names each new descriptor once.
        RawFd::deserialize(reply).map(|number| Self(unsafe { File::from_raw_fd(number) }))
    }
}

/// Descriptor 0, which is the port to the page or to the supervisor. It must never be dropped.
pub fn parent_port() -> File {
    // SAFETY: it is open from the start, and its one caller keeps it in a static.
    unsafe { File::from_raw_fd(0) }
}
