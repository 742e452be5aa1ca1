//! Lariat's text front end: from text as a chat model writes it to phonemes.
//!
//! `markup` blanks Markdown. English is then written out as words by `reading`, and `lexicon`
//! pronounces each from the `dictionary`, or else with `espeak` or `letter_rules`. Other languages
//! go to `espeak` a clause at a time. `notation` converts between the voices' phoneme symbols.

mod dictionary;
mod espeak;
mod foreign;
mod letter_rules;
mod lexicon;
mod markup;
mod notation;
mod reading;
#[cfg(test)]
mod tests;

use std::ops::Range;

use lariat_core::{CancelToken, Result};

pub use dictionary::Accent;
pub use notation::Notation;
use reading::Said;

/// How a text is to be read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Language {
    /// By Lariat's own rules.
    English {
        /// Whose dictionary is used.
        accent: Accent,
        /// Whether 3/4/2020 is in April.
        day_first: bool,
    },
    /// By the espeak-ng voice of this name.
    Espeak(String),
}

/// A word as it was written, and its sound.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    /// Where it is in the passage, with its punctuation.
    pub bytes: Range<usize>,
    /// Never empty. It has spaces if the word is read as several.
    pub phonemes: String,
    /// The mark that follows it, which is one of `,;:.!?`.
    pub pause: Option<char>,
}

impl Language {
    /// Refuses a language that cannot be read on this machine, and loads the rules of one that can.
    pub fn prepare(&self, cancel: &CancelToken) -> Result<()> {
        self.pronounce("1 a", Notation::Espeak, cancel).map(drop)
    }

    /// The words of a [passage](lariat_core::passages). The last one always has a pause.
    pub fn pronounce(
        &self,
        passage: &str,
        notation: Notation,
        cancel: &CancelToken,
    ) -> Result<Vec<Word>> {
        let plain = markup::blank(passage);
        let mut words = match self {
            Self::English { accent, day_first } => {
                let pieces = reading::read(&plain, *day_first);
                english(passage, &pieces, *accent, notation, cancel)?
            }
            Self::Espeak(voice) => foreign::pronounce(&plain, voice, notation, cancel)?,
        };
        if let Some(last) = words.last_mut() {
            last.pause.get_or_insert(if passage.ends_with(char::is_whitespace) {
                ','
            } else {
                '.'
            });
        }
        Ok(words)
    }
}

fn english(
    passage: &str,
    pieces: &[reading::Piece],
    accent: Accent,
    notation: Notation,
    cancel: &CancelToken,
) -> Result<Vec<Word>> {
    let mut words: Vec<Word> = Vec::new();
    for (piece, sound) in pieces.iter().zip(lexicon::pronounce(pieces, accent, cancel)?) {
        let spelling = match &piece.said {
            Said::Word(spelling) => spelling,
            // Of several marks in a row, one that ends a sentence says the most.
            Said::Pause(mark) => {
                let last =
                    words.last_mut().filter(|last| !matches!(last.pause, Some('.' | '!' | '?')));
                last.into_iter().for_each(|last| last.pause = Some(*mark));
                continue;
            }
        };
        let phonemes = notation.of_dictionary(spelling, &sound, accent);
        let bytes = between_spaces(passage, piece.bytes.clone());
        match words.last_mut() {
            _ if phonemes.is_empty() => {}
            Some(last) if bytes.start < last.bytes.end => {
                last.phonemes.extend(last.pause.take());
                last.phonemes.extend([" ", &phonemes]);
                last.bytes.end = bytes.end;
            }
            _ => words.push(Word { bytes, phonemes, pause: None }),
        }
    }
    Ok(words)
}

fn between_spaces(text: &str, bytes: Range<usize>) -> Range<usize> {
    let is_joined = |character: char| !character.is_whitespace();
    let start = text[..bytes.start].trim_end_matches(is_joined).len();
    start..text.len() - text[bytes.end..].trim_start_matches(is_joined).len()
}
