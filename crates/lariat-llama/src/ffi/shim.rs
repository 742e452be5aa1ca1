//! The calling conventions that the C++ shims share.

use std::ffi::{CString, c_char};

use llama_cpp_sys_4 as sys;

/// Why the last shim call on this thread failed.
pub(super) fn last_error() -> String {
    // SAFETY: it returns a thread-local string that lives until the next shim call.
    unsafe { super::system::owned(sys::llama_shim_last_error()) }.unwrap_or_default()
}

pub(super) fn c_string(text: impl Into<Vec<u8>>) -> Result<CString, String> {
    CString::new(text).map_err(|_| "it contains a NUL character".to_owned())
}

/// Calls a shim that fills a buffer, again with a larger one if `guess` bytes were too few.
pub(super) fn fill(
    guess: usize,
    mut call: impl FnMut(*mut c_char, usize, &mut usize) -> i32,
) -> Result<Vec<u8>, String> {
    let mut buffer = vec![0_u8; guess];
    loop {
        let mut needed = 0;
        let status = call(buffer.as_mut_ptr().cast(), buffer.len(), &mut needed);
        let grew = needed > buffer.len();
        buffer.resize(needed, 0);
        match status {
            sys::LLAMA_SHIM_OK => return Ok(buffer),
            sys::LLAMA_SHIM_BUFFER_TOO_SMALL if grew => {}
            _ => return Err(last_error()),
        }
    }
}

/// The NUL-terminated string at `offset` in a filled buffer.
pub(super) fn text_at(buffer: &[u8], offset: usize) -> String {
    let bytes = buffer.get(offset..).and_then(|rest| rest.split(|&byte| byte == 0).next());
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

/// The JSON at `offset` in a filled buffer.
pub(super) fn json_at<T: serde::de::DeserializeOwned>(
    buffer: &[u8],
    offset: usize,
) -> Result<T, String> {
    serde_json::from_str(&text_at(buffer, offset)).map_err(|error| error.to_string())
}
