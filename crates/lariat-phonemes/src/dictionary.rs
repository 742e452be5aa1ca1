//! misaki's pronouncing dictionaries, which the build script packs.
//!
//! Each is sorted lines of a word, its usual reading, and any others as `TAG=reading`, parted by
//! tabs. They are searched in place, so loading one is only inflating it.

use std::cmp::Ordering;
use std::sync::LazyLock;

/// A kind of English.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Accent {
    /// General American.
    American,
    /// Received Pronunciation.
    British,
}

static AMERICAN: LazyLock<String> =
    LazyLock::new(|| inflate(include_bytes!(concat!(env!("OUT_DIR"), "/american"))));
static BRITISH: LazyLock<String> =
    LazyLock::new(|| inflate(include_bytes!(concat!(env!("OUT_DIR"), "/british"))));

fn inflate(packed: &[u8]) -> String {
    let bytes =
        miniz_oxide::inflate::decompress_to_vec(packed).expect("the build script deflated it");
    String::from_utf8(bytes).expect("the build script wrote text")
}

/// The reading of `word` under the first of `tags` that it has, or else its usual one.
pub fn look_up(accent: Accent, word: &str, tags: &[&str]) -> Option<&'static str> {
    let mut lines: &str = if accent == Accent::American { &AMERICAN } else { &BRITISH };
    while !lines.is_empty() {
        let middle = lines.floor_char_boundary(lines.len() / 2);
        let start = lines[..middle].rfind('\n').map_or(0, |at| at + 1);
        let (line, later) = lines[start..].split_once('\n')?;
        let (key, readings) = line.split_once('\t')?;
        match word.cmp(key) {
            Ordering::Less => lines = &lines[..start],
            Ordering::Greater => lines = later,
            Ordering::Equal => {
                let tagged = |tag: &&str| {
                    readings
                        .split('\t')
                        .find_map(|entry| entry.strip_prefix(tag)?.strip_prefix('='))
                };
                return tags.iter().find_map(tagged).or(readings.split('\t').next());
            }
        }
    }
    None
}
