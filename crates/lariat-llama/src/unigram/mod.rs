//! The Unigram tokenizer of XLM-R and its kin, as the `tokenizers` library has it.
//!
//! llama.cpp's own follows SentencePiece, which treats whitespace, combining marks and added tokens
//! differently. So import stores the original's [`Rules`] in the file, and this module follows them.

mod added;
mod charsmap;
mod pieces;
mod rules;

use lariat_core::{Error, Result};

use self::added::{AddedTokens, Part};
pub use self::charsmap::Charsmap;
use self::pieces::Pieces;
pub use self::rules::{AddedToken, Normalizer, Prefix, Rules};
use crate::Header;
use crate::ffi::{Token, Vocab};

/// Stands for a space in the vocabulary.
const MARK: char = '▁';

pub(crate) struct Unigram {
    rules: Rules,
    pieces: Pieces,
    /// The added tokens that are looked for before the text is normalised.
    raw_tokens: AddedTokens,
    normalized_tokens: AddedTokens,
}

impl Unigram {
    /// The tokenizer, if the file has rules for one.
    pub fn of(vocab: &Vocab, header: &Header) -> Result<Option<Self>> {
        let Some(rules) = header.text(Rules::KEY) else { return Ok(None) };
        let rules: Rules = serde_json::from_str(rules)
            .map_err(|error| Error::model(format!("`{}` is damaged: {error}", Rules::KEY)))?;
        let entry = |id: u32| {
            vocab.entry(id as Token).ok_or_else(|| {
                Error::model(format!("`{}` names the token {id}, which is missing", Rules::KEY))
            })
        };
        let entries = (0..rules.pieces).map(entry).collect::<Result<_>>()?;
        entry(rules.unknown)?;
        let (mut raw, mut normalized) = (Vec::new(), Vec::new());
        for &token in &rules.added {
            let (spelling, _) = entry(token.id)?;
            if token.normalized {
                normalized.push((rules.normalize(&spelling), token));
            } else {
                raw.push((spelling, token));
            }
        }
        Ok(Some(Self {
            pieces: Pieces::new(entries, rules.unknown as Token),
            raw_tokens: AddedTokens::new(raw)?,
            normalized_tokens: AddedTokens::new(normalized)?,
            rules,
        }))
    }

    /// The tokens of `text`, with control spellings parsed and nothing added.
    pub fn encode(&self, text: &str) -> Vec<Token> {
        let mut tokens = Vec::new();
        for (index, part) in self.raw_tokens.split(text).into_iter().enumerate() {
            match part {
                Part::Token(token) => tokens.push(token),
                Part::Text(text) => {
                    self.push_normalized(&self.rules.normalize(text), index == 0, &mut tokens);
                }
            }
        }
        tokens
    }

    fn push_normalized(&self, text: &str, is_start: bool, tokens: &mut Vec<Token>) {
        for (index, part) in self.normalized_tokens.split(text).into_iter().enumerate() {
            let is_start = is_start && index == 0;
            match part {
                Part::Token(token) => tokens.push(token),
                Part::Text(text) if self.rules.split_at_whitespace => {
                    text.split_whitespace().for_each(|word| self.push_marked(word, false, tokens));
                }
                Part::Text(text) => self.push_marked(text, is_start, tokens),
            }
        }
    }

    /// The step that `tokenizers` calls Metaspace, and then the search for pieces.
    fn push_marked(&self, text: &str, is_start: bool, tokens: &mut Vec<Token>) {
        let mut marked = text.replace(' ', MARK.encode_utf8(&mut [0; 4]));
        let wants_prefix = match self.rules.prefix {
            Prefix::Always => true,
            Prefix::First => is_start,
            Prefix::Never => false,
        };
        if wants_prefix && !marked.starts_with(MARK) {
            marked.insert(0, MARK);
        }
        let marks = marked.match_indices(MARK).filter(|_| self.rules.split_at_marks);
        let mut start = 0;
        for end in marks.map(|(at, _)| at).chain([marked.len()]) {
            tokens.extend(self.pieces.likeliest(&marked[start..end]));
            start = end;
        }
    }
}
