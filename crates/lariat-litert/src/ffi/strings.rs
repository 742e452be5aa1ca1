//! Strings and counts, to and from C.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;

use super::Native;

pub fn c_text(text: impl Into<Vec<u8>>) -> Native<CString> {
    CString::new(text).map_err(|_| "LiteRT-LM cannot read a NUL character".into())
}

pub fn c_path(path: &Path) -> Native<CString> {
    c_text(path.as_os_str().as_encoded_bytes())
}

pub fn c_count(count: usize) -> c_int {
    count.try_into().unwrap_or(c_int::MAX)
}

/// # Safety
/// `raw` is null, or a string that ends in NUL.
pub unsafe fn text(raw: *const c_char) -> Option<String> {
    // SAFETY: promised by the caller.
    (!raw.is_null()).then(|| unsafe { CStr::from_ptr(raw) }.to_string_lossy().into_owned())
}
