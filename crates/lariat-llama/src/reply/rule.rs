//! What a reply is held to, behind one interface.

use lariat_core::{Error, Result};
use llguidance::Matcher;

use crate::control_escape::split_at_breaks;
use crate::ffi::{Candidates, Grammar, Token};
use crate::tokenizer::Tokenizer;

pub enum Rule {
    Free,
    /// From llguidance. It covers the answer, and not the thinking.
    Guide(Box<Matcher>),
    /// The caller's GBNF. It covers the answer.
    Grammar(Grammar),
    /// The template's tool calls. It covers the whole turn or, if lazy, starts at a trigger.
    Calls {
        grammar: Grammar,
        lazy: bool,
    },
}

impl Rule {
    /// Whether Lariat must lead the model up to the answer, where the rule begins.
    pub fn covers_answer(&self) -> bool {
        matches!(self, Self::Guide(_) | Self::Grammar(_))
    }

    pub fn allows(&mut self, token: Token) -> Result<bool> {
        match self {
            Self::Free => Ok(true),
            Self::Guide(matcher) => {
                Ok(matcher.validate_tokens(&[token as u32]).map_err(broke)? == 1)
            }
            Self::Grammar(grammar) | Self::Calls { grammar, .. } => Ok(grammar.allows(token)),
        }
    }

    pub fn narrow(&mut self, candidates: &mut Candidates) -> Result<()> {
        match self {
            Self::Free => {}
            Self::Guide(matcher) => {
                let mask = matcher.compute_mask_or_eos().map_err(broke)?;
                candidates.retain(|token| mask.is_allowed(token as u32));
            }
            Self::Grammar(grammar) | Self::Calls { grammar, .. } => grammar.narrow(candidates),
        }
        Ok(())
    }

    pub fn accept(&mut self, token: Token) -> Result<()> {
        match self {
            Self::Free => Ok(()),
            Self::Guide(matcher) => matcher.consume_token(token as u32).map_err(broke),
            Self::Grammar(grammar) | Self::Calls { grammar, .. } => {
                grammar.accept(token).map_err(broke)
            }
        }
    }

    /// Moves past text that the caller wrote. `false` if the rule does not allow it.
    pub fn skip(&mut self, text: &str, tokenizer: &Tokenizer) -> Result<bool> {
        for stretch in split_at_breaks(&tokenizer.controls.escape(text)) {
            for token in tokenizer.encode_continuation(&stretch) {
                if !self.allows(token)? {
                    return Ok(false);
                }
                self.accept(token)?;
            }
        }
        Ok(true)
    }

    /// Whether nothing but the end may follow.
    pub fn is_complete(&self) -> bool {
        matches!(self, Self::Guide(matcher) if matcher.is_stopped() && !matcher.is_error())
    }

    /// The tokens of the only text that may come next, as the tokenizer would split it.
    pub fn forced(&mut self, tokenizer: &Tokenizer) -> Result<Vec<Token>> {
        let Self::Guide(matcher) = self else { return Ok(Vec::new()) };
        let bytes = matcher.compute_ff_bytes();
        let Some(text) =
            bytes.utf8_chunks().next().map(|chunk| chunk.valid()).filter(|text| !text.is_empty())
        else {
            return Ok(Vec::new());
        };
        let mut tokens: Vec<_> =
            tokenizer.encode_continuation(text).into_iter().map(|token| token as u32).collect();
        tokens.truncate(matcher.validate_tokens(&tokens).map_err(broke)?);
        // The last token is the model's to choose if a longer one could reach into what follows.
        if let Some((&last, earlier)) = tokens.split_last() {
            matcher.consume_tokens(earlier).map_err(broke)?;
            let (mask, length) = (matcher.compute_mask().map_err(broke)?, |token: u32| {
                tokenizer.vocab.piece(token as Token).len()
            });
            matcher.rollback(earlier.len()).map_err(broke)?;
            if mask.to_list().into_iter().any(|other| length(other) > length(last)) {
                tokens.pop();
            }
        }
        Ok(tokens.into_iter().map(|token| token as Token).collect())
    }
}

fn broke(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Error::inference(format!(
        "the reply could not be held to its format: {}",
        cause.lines().next().unwrap_or_default()
    ))
}
