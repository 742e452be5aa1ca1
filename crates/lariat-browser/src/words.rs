//! The browser's dictionaries of words, which would add 2 MB to each module.

use std::io;

use serde_json::json;

use crate::ffi::call_with_room;

/// The byte at which each word or gap starts, and the text's length, by `Intl.Segmenter`.
pub fn word_bounds(text: &str) -> io::Result<Vec<usize>> {
    // A number has at most ten digits, and a comma.
    call_with_room("wordBounds", json!(text), 11 * (text.len() + 2))
}
