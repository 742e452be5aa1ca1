//! The bundle's tokenizer, and the guard that keeps users' text from being read as control tokens.

use std::collections::HashSet;
use std::rc::Rc;

use aho_corasick::AhoCorasick;
use lariat_core::{CancelToken, Error, Result};
use serde_json::Value;

use crate::bundle::{Metadata, StartToken, Vocabulary};
use crate::ffi::Engine;

/// The runtime tokenizes a prompt whole and always parses control tokens, so the only way to keep
/// a spelling as text is to put something invisible inside it.
const ZERO_WIDTH_SPACE: char = '\u{200B}';
/// Tokenized in well under a second, and more than fills any bundle's context.
const STRETCH_BYTES: usize = 512 << 10;

pub struct Tokenizer {
    engine: Rc<Engine>,
    controls: AhoCorasick,
    pub size: usize,
    pub unprintable: Vec<i32>,
    pub fatal: Vec<i32>,
    /// The spelling of the token that the runtime puts before every conversation.
    pub start: Option<String>,
}

impl Tokenizer {
    pub fn new(engine: &Rc<Engine>, vocabulary: Vocabulary, metadata: &Metadata) -> Result<Self> {
        let Vocabulary { size, controls, unprintable, fatal } = vocabulary;
        let controls =
            AhoCorasick::new(controls.iter().filter(|it| it.chars().nth(1).is_some()))
                .map_err(|error| Error::model(format!("too many control tokens: {error}")))?;
        let mut tokenizer =
            Self { engine: Rc::clone(engine), controls, size, unprintable, fatal, start: None };
        tokenizer.start = match &metadata.start_token {
            Some(StartToken::Id(id)) => Some(tokenizer.decode(&[*id]).unwrap_or_default()),
            Some(StartToken::Text(text)) => Some(text.clone()),
            None => None,
        };
        Ok(tokenizer)
    }

    pub fn encode(&self, text: &str) -> Result<Vec<i32>> {
        refuse_nul("text", text)?;
        self.engine.tokenize(text).map_err(Error::inference)
    }

    /// Exact for a prompt that could fit. A longer one is counted in stretches, between which a
    /// cancel is seen.
    pub fn count(&self, mut text: &str, cancel: &CancelToken) -> Result<usize> {
        let mut count = 0;
        while !text.is_empty() {
            cancel.check()?;
            let (stretch, rest) = text.split_at(text.floor_char_boundary(STRETCH_BYTES));
            (count, text) = (count + self.encode(stretch)?.len(), rest);
        }
        Ok(count)
    }

    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        let ids = tokens.iter().map(|&token| self.id("tokens", token));
        let ids = ids.collect::<Result<Vec<_>>>()?;
        let text = self.engine.detokenize(&ids).map_err(Error::inference)?;
        // A NUL would have cut the text short, and the unprintable tokens are those that can hold one.
        let holds_nul = |id: &i32| {
            let once = self.engine.detokenize(&[*id]);
            once.is_ok() && once == self.engine.detokenize(&[*id, *id])
        };
        let used: HashSet<_> = ids.iter().collect();
        match self.unprintable.iter().filter(|id| used.contains(id)).find(|id| holds_nul(id)) {
            Some(id) => Err(Error::invalid(
                "tokens",
                format!("{id} holds a NUL, which LiteRT-LM cannot return"),
            )),
            None => Ok(text),
        }
    }

    /// The runtime passes over an id that is out of range.
    pub fn id(&self, field: &str, token: u32) -> Result<i32> {
        i32::try_from(token).ok().filter(|_| (token as usize) < self.size).ok_or_else(|| {
            Error::invalid(field, format!("{token} is outside the vocabulary of {}", self.size))
        })
    }

    /// Breaks up every control spelling in the strings and keys of `value`.
    pub fn escape(&self, field: &str, value: Value) -> Result<Value> {
        Ok(match value {
            Value::String(text) => self.escape_text(field, &text)?.into(),
            Value::Array(items) => {
                items.into_iter().map(|item| self.escape(field, item)).collect::<Result<_>>()?
            }
            Value::Object(fields) => (fields.into_iter())
                .map(|(key, item)| Ok((self.escape_text(field, &key)?, self.escape(field, item)?)))
                .collect::<Result<_>>()?,
            other => other,
        })
    }

    fn escape_text(&self, field: &str, text: &str) -> Result<String> {
        refuse_nul(field, text)?;
        let mut starts: Vec<_> =
            self.controls.find_overlapping_iter(text).map(|found| found.start()).collect();
        starts.sort_unstable();
        let mut escaped = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            escaped.push(character);
            escaped.extend(starts.binary_search(&at).ok().map(|_| ZERO_WIDTH_SPACE));
        }
        Ok(escaped)
    }
}

/// The runtime's strings end at a NUL, so what follows one would be lost.
pub fn refuse_nul(field: &str, text: &str) -> Result<()> {
    if text.contains('\0') {
        return Err(Error::invalid(field, "LiteRT-LM cannot read a NUL character"));
    }
    Ok(())
}
