//! Cuts the spellings of added tokens out of a text.

use aho_corasick::{AhoCorasick, MatchKind};
use lariat_core::{Error, Result};

use super::AddedToken;
use crate::ffi::Token;

pub struct AddedTokens {
    spellings: AhoCorasick,
    tokens: Vec<AddedToken>,
}

pub enum Part<'a> {
    Token(Token),
    /// Never empty.
    Text(&'a str),
}

impl AddedTokens {
    pub fn new(spelled: Vec<(String, AddedToken)>) -> Result<Self> {
        let (spellings, tokens): (Vec<_>, _) =
            spelled.into_iter().filter(|(spelling, _)| !spelling.is_empty()).unzip();
        let spellings =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(spellings);
        Ok(Self { spellings: spellings.map_err(Error::model)?, tokens })
    }

    pub fn split<'a>(&self, text: &'a str) -> Vec<Part<'a>> {
        let (mut parts, mut start, mut trims_start) = (Vec::new(), 0, false);
        let part = |text: &'a str, trims_start: bool, trims_end: bool| {
            let text = if trims_start { text.trim_start() } else { text };
            let text = if trims_end { text.trim_end() } else { text };
            (!text.is_empty()).then_some(Part::Text(text))
        };
        for found in self.spellings.find_iter(text) {
            let token = self.tokens[found.pattern().as_usize()];
            parts.extend(part(&text[start..found.start()], trims_start, token.lstrip));
            parts.push(Part::Token(token.id as Token));
            (start, trims_start) = (found.end(), token.rstrip);
        }
        parts.extend(part(&text[start..], trims_start, false));
        parts
    }
}
