//! Finds the licence that a model's card states.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// A licence is named near the top of a card.
const MOST_BYTES: u64 = 1 << 16;

/// From a line such as `license: mit` or `* License: public domain`.
pub fn stated_in(card: &Path) -> Option<String> {
    let text = io::read_to_string(File::open(card).ok()?.take(MOST_BYTES)).ok()?;
    text.lines().find_map(|line| {
        let (key, value) = line.trim_start_matches(['*', '-', ' ']).split_once(':')?;
        (key.eq_ignore_ascii_case("license") && !value.trim().is_empty())
            .then(|| value.trim().into())
    })
}
