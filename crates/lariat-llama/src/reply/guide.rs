//! A compiled grammar, and how far a reply has come in it. The work for each token is bounded.

use std::panic::AssertUnwindSafe;

use lariat_core::{Error, Result};
use llguidance::api::{GrammarInit, ParserLimits, TopLevelGrammar};
use llguidance::toktrie::{InferenceCapabilities, SimpleVob, TokEnv};
use llguidance::{Logger, Matcher, ParserFactory};

use super::guide_errors::cause_of;
use crate::ffi::Token;
use crate::tokenizer::Tokenizer;

/// The readings of a text that the parser keeps at once: this many, and one for each byte of grammar.
const LEAST_READINGS: usize = 2000;
const MOST_READINGS: usize = 200_000;
/// Each is about a tenth of a second.
const PARSER_STEPS_A_TOKEN: usize = 2_000_000;
const LEXER_STEPS_A_TOKEN: u64 = 2_000_000;
/// The lexer's allowance is renewed only by a mask, so one is made after this many tokens.
const TOKENS_A_MASK: usize = 64;

#[derive(Clone)]
pub struct Guide {
    matcher: Matcher,
    tokens: TokEnv,
    since_mask: usize,
    /// Whether control tokens count as their spellings, as they do in GBNF.
    pub spells_controls: bool,
    /// Whether the text that it forces is short enough to work out, and names no tokens.
    pub can_force: bool,
}

impl Guide {
    /// Compiles llguidance's dialect of Lark. The error is its cause alone.
    pub fn compile(factory: &ParserFactory, lark: &str) -> Result<Self, String> {
        let limits = ParserLimits {
            max_items_in_row: (LEAST_READINGS + lark.len()).min(MOST_READINGS),
            step_max_items: PARSER_STEPS_A_TOKEN,
            step_lexer_fuel: LEXER_STEPS_A_TOKEN,
            // Both grow with the source, whose size is limited.
            max_grammar_size: ParserLimits::default().max_grammar_size + 2 * lark.len(),
            initial_lexer_fuel: ParserLimits::default().initial_lexer_fuel + 8 * lark.len() as u64,
            precompute_large_lexemes: false,
            verbose_errors: false,
            ..ParserLimits::default()
        };
        let grammar = GrammarInit::Serialized(TopLevelGrammar::from_lark(lark.to_owned()));
        let (quiet, plain) = (Logger::new(0, 0), InferenceCapabilities::default());
        let compile = || factory.create_parser_from_init_ext(grammar, quiet, plain, limits);
        let matcher =
            Matcher::new(llguidance::panic_utils::catch_unwind(AssertUnwindSafe(compile)));
        if let Some(error) = matcher.get_error() {
            return Err(cause_of(&error));
        }
        let tokens = factory.tok_env().clone();
        Ok(Self { matcher, tokens, since_mask: 0, spells_controls: false, can_force: true })
    }

    pub fn allows(&mut self, token: Token) -> Result<bool> {
        if self.matcher.is_stopped() {
            return Ok(self.mask()?.is_allowed(token as u32));
        }
        Ok(self.matcher.validate_tokens(&[token as u32]).map_err(broke)? == 1)
    }

    pub fn mask(&mut self) -> Result<SimpleVob> {
        self.since_mask = 0;
        self.matcher.compute_mask_or_eos().map_err(broke)
    }

    pub fn accept(&mut self, token: Token) -> Result<()> {
        self.since_mask += 1;
        if self.since_mask > TOKENS_A_MASK {
            self.mask()?;
        }
        self.matcher.consume_token(token as u32).map_err(broke)
    }

    /// Whether `text` may come next, however it is split into tokens.
    pub fn allows_text(&mut self, text: &[u8]) -> Result<bool> {
        let tokens = self.tokens.tok_trie().greedy_tokenize(text);
        Ok(self.matcher.validate_tokens(&tokens).map_err(broke)? == tokens.len())
    }

    pub fn accept_text(&mut self, text: &[u8]) -> Result<()> {
        self.matcher.consume_tokens(&self.tokens.tok_trie().greedy_tokenize(text)).map_err(broke)
    }

    /// Whether nothing but the end may follow.
    pub fn is_complete(&self) -> bool {
        self.matcher.is_stopped() && !self.matcher.is_error()
    }

    /// The tokens of the only text that may come next, as the tokenizer would split it.
    pub fn forced(&mut self, tokenizer: &Tokenizer) -> Result<Vec<Token>> {
        let bytes = if self.can_force { self.matcher.compute_ff_bytes() } else { Vec::new() };
        let Some(text) =
            bytes.utf8_chunks().next().map(|chunk| chunk.valid()).filter(|text| !text.is_empty())
        else {
            return Ok(Vec::new());
        };
        // Text that the tokenizer cannot write is left to the mask.
        let tokens = tokenizer.encode_continuation(text).unwrap_or_default();
        let mut tokens: Vec<_> = tokens.into_iter().map(|token| token as u32).collect();
        tokens.truncate(self.matcher.validate_tokens(&tokens).map_err(broke)?);
        if self.spells_controls {
            tokens.truncate(self.before_unfinished_token(&tokens));
        }
        // The last token is the model's to choose if a longer one could reach into what follows.
        if let Some((&last, earlier)) = tokens.split_last() {
            self.matcher.consume_tokens(earlier).map_err(broke)?;
            let mask = self.matcher.compute_mask().map_err(broke)?;
            self.matcher.rollback(earlier.len()).map_err(broke)?;
            let length = |token: u32| self.tokens.tok_trie().token(token).len();
            if mask.to_list().into_iter().any(|other| length(other) > length(last)) {
                tokens.pop();
            }
        }
        Ok(tokens.into_iter().map(|token| token as Token).collect())
    }

    /// Where the choices of a grammar are control tokens, it forces the start that they have in
    /// common, such as `<|`. That must not be written as text. This counts the tokens before it.
    fn before_unfinished_token(&self, tokens: &[u32]) -> usize {
        const LONGEST_START: usize = 16;
        let trie = self.tokens.tok_trie();
        let starts_a_token = |&at: &usize| trie.has_extensions(&trie.decode_raw(&tokens[at..]));
        let mut starts = tokens.len().saturating_sub(LONGEST_START)..tokens.len().saturating_sub(1);
        starts.find(starts_a_token).unwrap_or(tokens.len())
    }
}

fn broke(cause: impl std::fmt::Display) -> Error {
    let cause = cause.to_string();
    Error::inference(format!(
        "the reply could not be held to its format: {}",
        cause.lines().next().unwrap_or_default()
    ))
}
