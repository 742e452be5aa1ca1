//! Ownership of native objects, and strings in both directions.

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::Path;

use super::api::Object;
use super::{Api, Native};

const MAX_MESSAGE_CHARS: usize = 400;

/// A native object that is not null, with the function that frees it.
pub struct Owned {
    pub raw: Object,
    delete: unsafe extern "C" fn(Object),
}

impl Owned {
    /// # Safety
    /// `raw` is null, or a new object of the type that `delete` frees.
    pub unsafe fn new(
        api: &Api,
        raw: Object,
        delete: unsafe extern "C" fn(Object),
    ) -> Native<Self> {
        if raw.is_null() { Err(api.take_error()) } else { Ok(Self { raw, delete }) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: promised to `new`.
        unsafe { (self.delete)(self.raw) }
    }
}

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

/// An error as one short line, without its traces and parser dumps.
pub fn message(error: &str) -> String {
    let tails = ["=== Source Location", "<state>", "full response:"];
    let end = tails.iter().filter_map(|tail| error.find(tail)).min().unwrap_or(error.len());
    let is_trace = |word: &&str| {
        ["UNKNOWN:", "ERROR:", "└"].contains(word) || word.starts_with("[third_party/")
    };
    let words: Vec<_> = error[..end].split_whitespace().filter(|word| !is_trace(word)).collect();
    match words.is_empty() {
        true => "it gave no reason".into(),
        false => words.join(" ").chars().take(MAX_MESSAGE_CHARS).collect(),
    }
}
