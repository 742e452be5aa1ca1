//! BERT's WordPiece tokenizer, as the `tokenizers` library has it.
//!
//! llama.cpp's own keeps only the first letter of a Korean syllable, drops the vowel signs of
//! Indic scripts, and spells out words that the original gives up on as too long.

use std::collections::HashMap;

use aho_corasick::{AhoCorasick, MatchKind};
use lariat_core::{Error, Result};
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;

use crate::Header;
use crate::ffi::{Token, TokenKind, Vocab};

/// A longer word is one unknown token.
const MAX_WORD_CHARS: usize = 100;
/// llama.cpp's default, which is the place of `[UNK]` in Google's vocabularies.
const USUAL_UNKNOWN: f64 = 100.0;

pub struct WordPieces {
    /// A piece that starts a word has a space in front.
    pieces: HashMap<String, Token>,
    controls: Vec<Token>,
    control_spellings: AhoCorasick,
    unknown: Token,
    lowercase: bool,
    strip_accents: bool,
}

impl WordPieces {
    /// The tokenizer, if the file's is of this kind.
    pub fn of(vocab: &Vocab, header: &Header) -> Result<Option<Self>> {
        if header.text("tokenizer.ggml.model") != Some("bert") {
            return Ok(None);
        }
        let spell = |token| String::from_utf8_lossy(&vocab.piece(token)).replace('▁', " ");
        let (controls, pieces): (Vec<_>, Vec<_>) =
            vocab.tokens().partition(|&token| vocab.kind(token) == TokenKind::Control);
        let flag = |name: &str| {
            header.metadata.get(&format!("tokenizer.ggml.normalizer.{name}"))?.as_bool()
        };
        let lowercase = flag("lowercase").unwrap_or(true);
        let unknown = header.number("tokenizer.ggml.unknown_token_id").unwrap_or(USUAL_UNKNOWN);
        Ok(Some(Self {
            pieces: pieces.into_iter().map(|token| (spell(token), token)).collect(),
            control_spellings: AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(controls.iter().map(|&token| spell(token)))
                .map_err(Error::model)?,
            controls,
            unknown: unknown as Token,
            lowercase,
            strip_accents: flag("strip_accents").unwrap_or(lowercase),
        }))
    }

    /// The tokens of `text`, with control spellings parsed and nothing added.
    pub fn encode(&self, text: &str) -> Vec<Token> {
        let (mut tokens, mut start) = (Vec::new(), 0);
        for found in self.control_spellings.find_iter(text).filter(|found| !found.is_empty()) {
            self.push_words(&text[start..found.start()], &mut tokens);
            tokens.push(self.controls[found.pattern().as_usize()]);
            start = found.end();
        }
        self.push_words(&text[start..], &mut tokens);
        tokens
    }

    fn push_words(&self, text: &str, tokens: &mut Vec<Token>) {
        let mut spaced = String::with_capacity(text.len());
        for character in self.normalize(text).chars() {
            if stands_alone(character) {
                spaced.extend([' ', character, ' ']);
            } else {
                spaced.push(character);
            }
        }
        for word in spaced.split_whitespace() {
            tokens.extend(self.split(word).unwrap_or_else(|| vec![self.unknown]));
        }
    }

    fn normalize(&self, text: &str) -> String {
        let mut text: String = text.chars().filter(|&character| is_kept(character)).collect();
        if self.strip_accents && !text.is_ascii() {
            text = text.nfd().filter(|character| !character.is_mark_nonspacing()).collect();
        }
        // One character at a time, so that a final sigma gets no form of its own.
        if self.lowercase { text.chars().flat_map(char::to_lowercase).collect() } else { text }
    }

    /// The longest piece that fits, again and again, or nothing if at any point none does.
    fn split(&self, word: &str) -> Option<Vec<Token>> {
        if word.chars().nth(MAX_WORD_CHARS).is_some() {
            return None;
        }
        let word = format!(" {word}");
        let (mut tokens, mut start) = (Vec::new(), 0);
        while start < word.len() {
            // The space alone is no piece.
            let mut ends = (start.max(1) + 1..=word.len()).rev();
            let (token, end) =
                ends.find_map(|end| Some((*self.pieces.get(word.get(start..end)?)?, end)))?;
            tokens.push(token);
            start = end;
        }
        Some(tokens)
    }
}

fn is_kept(character: char) -> bool {
    match character {
        ' '..='~' | '\t' | '\n' | '\r' => true,
        _ => character != char::REPLACEMENT_CHARACTER && !character.is_other(),
    }
}

/// Punctuation and Chinese characters are words by themselves.
fn stands_alone(character: char) -> bool {
    match character as u32 {
        0..=0x7F => character.is_ascii_punctuation(),
        0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF => true,
        0x20000..=0x2A6DF | 0x2A700..=0x2B81F | 0x2B920..=0x2CEAF | 0x2F800..=0x2FA1F => true,
        _ => character.is_punctuation(),
    }
}
