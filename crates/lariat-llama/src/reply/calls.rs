//! A template's own grammar for tool calls. It covers the whole turn or, if it is lazy, starts
//! where the reply first matches a trigger.

use fancy_regex::Regex;
use lariat_core::Result;

use super::Guide;
use crate::ffi::Token;

/// A trigger is looked for in this many of the latest bytes.
const WINDOW_BYTES: usize = 1024;

#[derive(Clone)]
pub struct Calls {
    pub guide: Guide,
    triggers: Vec<Regex>,
    /// The end of the reply, until the grammar starts.
    waiting: Option<Vec<u8>>,
}

impl Calls {
    /// `triggers` are regular expressions. The grammar starts at the first group that is not
    /// empty, or else at the match.
    pub fn new(guide: Guide, triggers: &[String]) -> Result<Self, String> {
        let compile = |source: &String| {
            Regex::new(source).map_err(|error| format!("its trigger {source} is invalid: {error}"))
        };
        let triggers = triggers.iter().map(compile).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { guide, waiting: (!triggers.is_empty()).then(Vec::new), triggers })
    }

    pub fn is_lazy(&self) -> bool {
        !self.triggers.is_empty()
    }

    pub fn has_started(&self) -> bool {
        self.waiting.is_none()
    }

    /// Before the start, only a token that completes a trigger and breaks the grammar is refused.
    pub fn allows(&mut self, token: Token, piece: &[u8]) -> Result<bool> {
        let Some(waiting) = &self.waiting else { return self.guide.allows(token) };
        let text = [waiting, piece].concat();
        self.start_in(&text).map_or(Ok(true), |start| self.guide.allows_text(&text[start..]))
    }

    pub fn accept(&mut self, token: Token, piece: &[u8]) -> Result<()> {
        let Some(mut text) = self.waiting.take() else { return self.guide.accept(token) };
        text.extend(piece);
        if let Some(start) = self.start_in(&text) {
            return self.guide.accept_text(&text[start..]);
        }
        if text.len() > WINDOW_BYTES {
            // What was cut leaves a mark, or `^` would match in the middle of the reply.
            text.splice(..text.len() - WINDOW_BYTES, [0]);
        }
        self.waiting = Some(text);
        Ok(())
    }

    fn start_in(&self, bytes: &[u8]) -> Option<usize> {
        // A part of a character becomes as many bytes of ASCII, so that offsets stay true.
        let text: String = (bytes.utf8_chunks())
            .map(|chunk| chunk.valid().to_owned() + &"?".repeat(chunk.invalid().len()))
            .collect();
        self.triggers.iter().find_map(|trigger| {
            let found = trigger.captures(&text).ok()??;
            let group = found.iter().skip(1).flatten().find(|group| !group.as_str().is_empty());
            Some(group.or(found.get(0))?.start())
        })
    }
}
