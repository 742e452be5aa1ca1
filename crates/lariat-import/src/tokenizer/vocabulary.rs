//! The token table: one text and one kind for each row of the embedding table.

use std::borrow::Cow;
use std::collections::HashMap;

use lariat_core::Result;

use super::file::{self, AddedToken, TokenizerFile};
use super::inexact;
use crate::damage::damaged;
use crate::folder::Folder;
use crate::gguf::Metadata;

/// GGUF's token types.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Normal = 1,
    /// Matched only in text that may hold special tokens, and never printed.
    Control = 3,
    /// Matched in any text.
    UserDefined = 4,
    /// A row of the embedding table that the tokenizer never produces.
    Unused = 5,
    Byte = 6,
}

pub struct Token<'a> {
    pub text: Cow<'a, str>,
    pub kind: Kind,
}

pub struct Vocabulary<'a> {
    pub tokens: Vec<Token<'a>>,
    ids: HashMap<&'a str, u32>,
}

impl<'a> Vocabulary<'a> {
    pub fn new(folder: Folder, file: &'a TokenizerFile, size: usize) -> Result<Self> {
        let fault = |cause: String| Err(damaged(&folder.path(file::NAME), cause));
        let learned = file.model.vocab.ids.iter().map(|(text, id)| (&**text, *id, Kind::Normal));
        let added = file.added_tokens.iter().map(|token| (&*token.content, token.id, kind(token)));

        let mut slots: Vec<Option<(&str, Kind)>> = vec![None; size];
        let mut ids = HashMap::with_capacity(size);
        for (text, id, kind) in learned.chain(added) {
            folder.cancel.check()?;
            // llama.cpp reads tokens as C strings, and aborts if two come out the same.
            if text.is_empty() || text.contains('\0') {
                return Err(inexact(format!("the token {text:?}")));
            }
            let Some(slot) = slots.get_mut(id as usize) else {
                return fault(format!("{text:?} has the id {id}, but `vocab_size` is {size}"));
            };
            if let Some((other, _)) = slot.replace((text, kind)).filter(|old| old.0 != text) {
                return fault(format!("{other:?} and {text:?} share the id {id}"));
            }
            if let Some(other) = ids.insert(text, id).filter(|&other| other != id) {
                return fault(format!("{text:?} has two ids, {other} and {id}"));
            }
        }

        let token = |(id, slot): (usize, Option<(&'a str, Kind)>)| match slot {
            Some((text, kind)) => Token { text: text.into(), kind },
            None => unused(id, &ids),
        };
        Ok(Self { tokens: slots.into_iter().enumerate().map(token).collect(), ids })
    }

    /// Adds unused tokens, up to `size` in all.
    pub fn pad(&mut self, size: usize) {
        self.tokens.extend((self.tokens.len()..size).map(|id| unused(id, &self.ids)));
    }

    pub fn id(&self, text: &str) -> Option<u32> {
        self.ids.get(text).copied()
    }

    pub fn token(&self, id: u32) -> Option<&Token<'a>> {
        self.tokens.get(id as usize)
    }

    pub fn set_kind(&mut self, id: u32, kind: Kind) {
        if let Some(token) = self.tokens.get_mut(id as usize) {
            token.kind = kind;
        }
    }

    pub fn describe(&self, metadata: &mut Metadata) {
        let tokens = self.tokens.iter();
        metadata.set_array("tokenizer.ggml.tokens", tokens.clone().map(|token| &*token.text));
        metadata.set_array("tokenizer.ggml.token_type", tokens.map(|token| token.kind as i32));
    }
}

fn unused<'a>(id: usize, taken: &HashMap<&str, u32>) -> Token<'a> {
    let mut text = format!("[PAD{id}]");
    while taken.contains_key(&*text) {
        text.push('_');
    }
    Token { text: text.into(), kind: Kind::Unused }
}

/// Checkpoints often leave `special` off markers such as `<|fim_prefix|>`. They count as control
/// tokens all the same, so that a user's text cannot smuggle them in.
fn kind(token: &AddedToken) -> Kind {
    let text = &token.content;
    let marker = [("<|", "|>"), ("<｜", "｜>")]
        .iter()
        .any(|(open, close)| text.starts_with(open) && text.ends_with(close));
    if token.special || marker { Kind::Control } else { Kind::UserDefined }
}
