//! Tokenizes no more of a text than a model could read, since tokenizing cannot be interrupted.

use lariat_core::{CancelToken, Error, Result};

use crate::ffi::Token;
use crate::tokenizer::Tokenizer;

/// Bytes for each wanted token in the first try, which is enough for all but padded text.
const FIRST_BYTES: usize = 16;
/// Bytes for each wanted token after which the rest counts as too long, whatever it holds.
const MOST_BYTES: usize = 256;
/// Cutting a word changes its tokens, so those that are used stay this far from the cut.
const MARGIN: usize = 128;

/// Which end of a text matters.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    Start,
    End,
}

/// The tokens of a text, or of enough of one end of it.
pub struct Excerpt {
    tokens: Vec<Token>,
    whole: bool,
    keep: Keep,
}

impl Excerpt {
    pub fn read(
        tokenizer: &Tokenizer,
        text: &str,
        wanted: usize,
        keep: Keep,
        cancel: &CancelToken,
    ) -> Result<Self> {
        let mut bytes = FIRST_BYTES * (wanted + MARGIN);
        loop {
            cancel.check()?;
            let part = match keep {
                Keep::Start => &text[..text.floor_char_boundary(bytes)],
                Keep::End => &text[text.floor_char_boundary(text.len().saturating_sub(bytes))..],
            };
            let (tokens, whole) = (tokenizer.encode(part)?, part.len() == text.len());
            if whole || tokens.len() >= wanted + MARGIN || bytes >= MOST_BYTES * (wanted + MARGIN) {
                return Ok(Self { tokens, whole, keep });
            }
            bytes *= 2;
        }
    }

    /// How many tokens were read.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// Whether the text has anything beyond `count` tokens.
    pub fn exceeds(&self, count: usize) -> bool {
        !self.whole || self.len() > count
    }

    /// Up to `count` tokens, from the end that matters.
    pub fn take(&self, count: usize) -> &[Token] {
        match self.keep {
            Keep::Start => &self.tokens[..count.min(self.len())],
            Keep::End => &self.tokens[self.len().saturating_sub(count)..],
        }
    }
}

/// The error for an item whose `texts`, with `framing` tokens around them, are above `limit`.
pub fn too_long(field: String, texts: &[&Excerpt], framing: usize, limit: usize) -> Error {
    let count = framing + texts.iter().map(|text| text.len()).sum::<usize>();
    let subject = if texts.len() == 1 { "it" } else { "with the query it" };
    let size = if texts.iter().all(|text| text.whole) {
        format!("has {count} tokens, above")
    } else {
        "is far above".to_owned()
    };
    let reason =
        format!("{subject} {size} the limit of {limit} tokens; shorten it, or ask to truncate");
    Error::invalid(field, reason)
}

/// The tokens that `limit` leaves for text, once `framing` tokens are around it.
pub fn room(limit: usize, framing: usize) -> Result<usize> {
    limit.checked_sub(framing).filter(|&room| room > 0).ok_or_else(|| {
        Error::invalid(
            "context",
            format!("the model's own {framing} tokens leave no room for text"),
        )
    })
}
