//! What a Unigram tokenizer does to text before it looks for pieces. Import writes this as JSON
//! into the model's file, so the serde form is a stored format.

use serde::{Deserialize, Serialize};

use super::Charsmap;

/// The parts of a `tokenizer.json` for which GGUF has no keys.
#[derive(Serialize, Deserialize)]
pub struct Rules {
    /// In the order in which they run.
    pub normalizers: Vec<Normalizer>,
    /// Whether whitespace separates words and is dropped.
    pub split_at_whitespace: bool,
    /// Where a `▁` is put in front.
    pub prefix: Prefix,
    /// Whether every `▁` starts a new word.
    pub split_at_marks: bool,
    /// The tokens that are cut out of the text first.
    pub added: Vec<AddedToken>,
    /// How many tokens, from the first, the search for pieces may use.
    pub pieces: u32,
    /// The token for a run of characters that no piece covers.
    pub unknown: u32,
}

/// One rewrite of the text.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Normalizer {
    /// SentencePiece's table of replacements, which is usually NFKC with some additions.
    Charsmap(Charsmap),
    /// Drops whitespace at the start.
    TrimStart,
    /// Drops whitespace at the end.
    TrimEnd,
    /// Replaces each run of two or more spaces with this.
    SpaceRuns(String),
}

/// Which stretches of text start with a `▁`.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Prefix {
    /// Every one, those after added tokens too.
    Always,
    /// Only the one at the start of the text.
    First,
    /// None.
    Never,
}

/// A token that is matched by its spelling.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct AddedToken {
    /// Its place in the vocabulary.
    pub id: u32,
    /// Whether it takes the whitespace before it.
    pub lstrip: bool,
    /// Whether it takes the whitespace after it.
    pub rstrip: bool,
    /// Whether it is looked for after the normalizers have run.
    pub normalized: bool,
}

impl Rules {
    /// The GGUF key.
    pub const KEY: &str = "tokenizer.lariat.unigram";

    pub(super) fn normalize(&self, text: &str) -> String {
        self.normalizers.iter().fold(text.to_owned(), |text, normalizer| match normalizer {
            Normalizer::Charsmap(charsmap) => charsmap.apply(&text),
            Normalizer::TrimStart => text.trim_start().to_owned(),
            Normalizer::TrimEnd => text.trim_end().to_owned(),
            Normalizer::SpaceRuns(replacement) => replace_space_runs(&text, replacement),
        })
    }
}

fn replace_space_runs(mut text: &str, replacement: &str) -> String {
    let mut replaced = String::with_capacity(text.len());
    while let Some((before, after)) = text.split_once("  ") {
        replaced.extend([before, replacement]);
        text = after.trim_start_matches(' ');
    }
    replaced + text
}
