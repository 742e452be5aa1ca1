//! SentencePiece's precompiled table of replacements.
//!
//! Its bytes are the length of a trie, the trie as a Darts double array, and the replacements, each
//! ended by a NUL. Every lookup is checked, so a damaged trie can only fail to match.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

/// `tokenizers` looks a longer grapheme up one character at a time.
const LONGEST_GRAPHEME_BYTES: usize = 5;

/// A table of replacements. Its serde form is base64, as in `tokenizer.json`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Charsmap {
    trie: Vec<u32>,
    replacements: String,
}

impl Charsmap {
    /// The table as SentencePiece and GGUF store it.
    pub fn to_bytes(&self) -> Vec<u8> {
        let words = [4 * self.trie.len() as u32].into_iter().chain(self.trie.iter().copied());
        words.flat_map(u32::to_le_bytes).chain(self.replacements.bytes()).collect()
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (trie_len, rest) = bytes.split_first_chunk()?;
        let (trie, replacements) = rest.split_at_checked(u32::from_le_bytes(*trie_len) as usize)?;
        let (trie @ [_, ..], []) = trie.as_chunks() else { return None };
        Some(Self {
            trie: trie.iter().copied().map(u32::from_le_bytes).collect(),
            replacements: str::from_utf8(replacements).ok()?.to_owned(),
        })
    }

    pub(super) fn apply(&self, text: &str) -> String {
        let mut replaced = String::with_capacity(text.len());
        for grapheme in text.graphemes(true) {
            let whole = Some(grapheme).filter(|whole| whole.len() <= LONGEST_GRAPHEME_BYTES);
            if let Some(replacement) = whole.and_then(|whole| self.replacement(whole)) {
                replaced.push_str(replacement);
                continue;
            }
            for character in grapheme.split_inclusive(|_| true) {
                replaced.push_str(self.replacement(character).unwrap_or(character));
            }
        }
        replaced
    }

    /// The entry for the shortest start of `text` that has one. `tokenizers` lets it stand for all
    /// of `text`, so `ª` with a combining accent becomes a plain `a`.
    fn replacement(&self, text: &str) -> Option<&str> {
        const IS_VALUE: u32 = 1 << 31;
        const HAS_VALUE: u32 = 1 << 8;
        const IS_OFFSET_SHIFTED: u32 = 1 << 9;
        let offset = |unit: u32| (unit >> 10) << if unit & IS_OFFSET_SHIFTED == 0 { 0 } else { 8 };
        let unit_at = |node: u32| self.trie.get(node as usize).copied();

        let mut node = offset(unit_at(0)?);
        for byte in text.bytes().take_while(|&byte| byte != 0).map(u32::from) {
            let unit = unit_at(node ^ byte).filter(|unit| unit & (IS_VALUE | 0xFF) == byte)?;
            node ^= byte ^ offset(unit);
            if unit & HAS_VALUE != 0 {
                let start = unit_at(node)? & !IS_VALUE;
                return self.replacements.get(start as usize..)?.split('\0').next();
            }
        }
        None
    }
}

impl TryFrom<String> for Charsmap {
    type Error = &'static str;

    fn try_from(encoded: String) -> Result<Self, Self::Error> {
        let bytes = BASE64_STANDARD.decode(encoded).map_err(|_| "the charsmap is not base64")?;
        Self::from_bytes(&bytes).ok_or("the charsmap is cut short or damaged")
    }
}

impl From<Charsmap> for String {
    fn from(charsmap: Charsmap) -> Self {
        BASE64_STANDARD.encode(charsmap.to_bytes())
    }
}
