//! What a reply is held to, behind one interface.

use lariat_core::Result;

use super::{Calls, Guide};
use crate::control_escape::split_at_breaks;
use crate::ffi::{Candidates, Token, Vocab};
use crate::tokenizer::Tokenizer;

/// A grammar that has not started has no mask, so this many of the likeliest tokens are tried.
const TRIED_BEFORE_TRIGGER: usize = 256;

#[derive(Clone)]
pub enum Rule {
    Free,
    /// It covers the answer, and not the thinking.
    Guide(Box<Guide>),
    Calls(Box<Calls>),
}

impl Rule {
    /// Whether Lariat must lead the model up to the answer, where the rule begins.
    pub fn covers_answer(&self) -> bool {
        matches!(self, Self::Guide(_))
    }

    pub fn is_lazy(&self) -> bool {
        matches!(self, Self::Calls(calls) if calls.is_lazy())
    }

    pub fn allows(&mut self, token: Token, vocab: &Vocab) -> Result<bool> {
        match self {
            Self::Free => Ok(true),
            Self::Guide(guide) => guide.allows(token),
            Self::Calls(calls) => calls.allows(token, &vocab.piece(token)),
        }
    }

    pub fn narrow(&mut self, candidates: &mut Candidates, vocab: &Vocab) -> Result<()> {
        if let Some(guide) = self.guide() {
            let mask = guide.mask()?;
            candidates.retain(|token| mask.is_allowed(token as u32));
        } else {
            candidates.keep_likeliest(TRIED_BEFORE_TRIGGER);
            candidates.retain(|token| self.allows(token, vocab).unwrap_or(false));
        }
        Ok(())
    }

    pub fn accept(&mut self, token: Token, vocab: &Vocab) -> Result<()> {
        match self {
            Self::Free => Ok(()),
            Self::Guide(guide) => guide.accept(token),
            Self::Calls(calls) => calls.accept(token, &vocab.piece(token)),
        }
    }

    /// Moves past text that the caller wrote. `false` if the rule does not allow it.
    pub fn skip(&mut self, text: &str, tokenizer: &Tokenizer) -> Result<bool> {
        for stretch in split_at_breaks(&tokenizer.controls.escape(text)) {
            for token in tokenizer.encode_continuation(&stretch)? {
                if !self.allows(token, &tokenizer.vocab)? {
                    return Ok(false);
                }
                self.accept(token, &tokenizer.vocab)?;
            }
        }
        Ok(true)
    }

    /// Whether nothing but the end may follow.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Guide(guide) if guide.is_complete())
    }

    /// The tokens of the only text that may come next, as the tokenizer would split it.
    pub fn forced(&mut self, tokenizer: &Tokenizer) -> Result<Vec<Token>> {
        self.guide().map_or(Ok(Vec::new()), |guide| guide.forced(tokenizer))
    }

    /// The grammar that is in force.
    fn guide(&mut self) -> Option<&mut Guide> {
        match self {
            Self::Guide(guide) => Some(guide),
            Self::Calls(calls) if calls.has_started() => Some(&mut calls.guide),
            _ => None,
        }
    }
}
