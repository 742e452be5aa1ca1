//! Keeps users' text from being read as control tokens.
//!
//! Before a template sees a string, a break mark goes inside every control spelling in it. The
//! tokenizer later splits the prompt at the marks and drops them. The mark survives whatever a
//! template does to a string, and a prompt without such spellings is tokenized whole, so it gets
//! exactly the ids that the model was trained on.

use aho_corasick::AhoCorasick;
use lariat_core::{Error, Result};
use serde_json::Value;

use crate::ffi::{TokenKind, Vocab};

/// A Unicode noncharacter, which the standard sets aside for a program's internal use.
const BREAK: char = '\u{FDD0}';
/// Follows [`BREAK`] where the user wrote that character.
const OWN_BREAK: char = '\u{FDD1}';

/// Stands in a message for an image or a sound. Escaped text cannot contain it.
pub const MEDIA_MARK: &str = "\u{FDD0}\u{FDD2}";

/// Finds the spellings of a vocabulary's control tokens.
pub struct ControlSpellings(AhoCorasick);

impl ControlSpellings {
    pub fn new(vocab: &Vocab) -> Result<Self> {
        let spellings = vocab.tokens().filter_map(|token| match vocab.kind(token) {
            TokenKind::Text => None,
            TokenKind::Control => Some(vocab.piece(token)),
            // Other added tokens are ordinary words or runs of spaces.
            TokenKind::Added => {
                Some(vocab.piece(token)).filter(|piece| matches!(piece.first(), Some(b'<' | b'[')))
            }
        });
        let spellings = spellings.filter_map(|piece| String::from_utf8(piece).ok());
        AhoCorasick::new(spellings.filter(|spelling| spelling.chars().nth(1).is_some()))
            .map(Self)
            .map_err(|error| {
                Error::model(format!("the vocabulary has too many control tokens: {error}"))
            })
    }

    /// Where each spelling in `text` ends.
    pub fn ends_in(&self, text: &str) -> impl Iterator<Item = usize> {
        self.0.find_iter(text).map(|found| found.end())
    }

    /// Marks `text` so that it is tokenized as plain text.
    pub fn escape(&self, text: &str) -> String {
        let mut starts: Vec<usize> =
            self.0.find_overlapping_iter(text).map(|found| found.start()).collect();
        starts.sort_unstable();
        let mut escaped = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            escaped.push(character);
            match character {
                BREAK => escaped.push(OWN_BREAK),
                _ if starts.binary_search(&at).is_ok() => escaped.push(BREAK),
                _ => {}
            }
        }
        escaped
    }

    /// Escapes every string and key in a JSON value.
    pub fn escape_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.escape(&text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.escape_json(item)).collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| (self.escape(&key), self.escape_json(field)))
                .collect(),
            other => other,
        }
    }
}

/// Prepares a raw prompt, in which control spellings are meant as tokens.
pub fn keep_controls(text: &str) -> String {
    text.replace(BREAK, &String::from_iter([BREAK, OWN_BREAK]))
}

/// The stretches of an escaped prompt that must be tokenized apart. There is at least one.
pub fn split_at_breaks(prompt: &str) -> Vec<String> {
    let mut stretches: Vec<String> = Vec::new();
    for stretch in prompt.split(BREAK) {
        match (stretch.strip_prefix(OWN_BREAK), stretches.last_mut()) {
            (Some(rest), Some(last)) => last.extend([BREAK].into_iter().chain(rest.chars())),
            _ => stretches.push(stretch.to_owned()),
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_stretch_holds_a_spelling_and_no_text_is_lost() {
        let spellings = ["<|end|>", "<a<b>>", "<b>", "｜x｜"];
        let guard = ControlSpellings(AhoCorasick::new(spellings).unwrap());
        for text in
            ["plain", "<|end|><|end|>", "x<a<b>>y", "｜x｜x｜", "\u{FDD0}<b>\u{FDD0}\u{FDD1}"]
        {
            let stretches = split_at_breaks(&guard.escape(text));
            assert_eq!(stretches.concat(), text);
            assert!(!stretches.iter().any(|stretch| guard.0.is_match(stretch)), "{stretches:?}");
        }
        assert_eq!(split_at_breaks(&guard.escape("a \u{FDD0} < b")).len(), 1);
    }
}
