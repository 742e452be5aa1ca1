//! SentencePiece vocabularies, which merge characters and spell the unknown ones in bytes.
//!
//! llama.cpp runs these in two ways. Its SentencePiece tokenizer can put a space after every added
//! token, but merges by score. Its BPE tokenizer can put a space at the start alone.

use std::collections::HashSet;

use lariat_core::{CancelToken, Result};

use super::file::TokenizerFile;
use super::inexact;
use super::vocabulary::{Kind, Vocabulary};

/// llama.cpp's name for BPE on characters, with `▁` for a space, that splits only at line breaks.
pub const SPLITTER: &str = "sarvam-moe";

/// Marks the 256 byte tokens. llama.cpp throws on text that needs a missing one.
pub fn mark_bytes(vocabulary: &mut Vocabulary) -> Result<()> {
    for byte in 0..=u8::MAX {
        let text = format!("<0x{byte:02X}>");
        let id = vocabulary.id(&text).ok_or_else(|| inexact(format!("no byte token {text}")))?;
        vocabulary.set_kind(id, Kind::Byte);
    }
    Ok(())
}

/// Refuses tokens that [`SPLITTER`] would cut, or would match without merging.
pub fn refuse_line_breaks(vocabulary: &Vocabulary) -> Result<()> {
    let mut learned = vocabulary.tokens.iter().filter(|token| token.kind == Kind::Normal);
    match learned.find(|token| token.text.contains('\n') && token.text != "\n") {
        Some(token) => Err(inexact(format!("a line break inside the token {:?}", token.text))),
        None => Ok(()),
    }
}

/// Scores under which llama.cpp merges in the order of the merge list: earlier is higher.
pub fn scores(
    file: &TokenizerFile,
    vocabulary: &Vocabulary,
    cancel: &CancelToken,
) -> Result<Vec<f32>> {
    let merges = &file.model.merges;
    let mut scores = vec![0.0; vocabulary.tokens.len()];
    // Each merge, as the token it makes and the length of its left half.
    let mut joins = HashSet::with_capacity(merges.len());
    for (rank, merge) in merges.iter().enumerate().rev() {
        cancel.check()?;
        let (left, right) = merge.0.split_once(' ').unwrap_or_default();
        let id = vocabulary.id(&[left, right].concat());
        let id = id.ok_or_else(|| inexact(format!("no token for the merge {:?}", merge.0)))?;
        scores[id as usize] = -(rank as f32);
        joins.insert((id as usize, left.len()));
    }

    // llama.cpp joins any two neighbours that spell a token, so the list must do so too.
    let is_learned = |text| {
        let token = vocabulary.id(text).and_then(|id| vocabulary.token(id));
        token.is_some_and(|token| token.kind == Kind::Normal)
    };
    for (id, token) in vocabulary.tokens.iter().enumerate() {
        for (cut, _) in token.text.char_indices().skip(1).filter(|_| token.kind == Kind::Normal) {
            cancel.check()?;
            let (left, right) = token.text.split_at(cut);
            if !joins.contains(&(id, cut)) && is_learned(left) && is_learned(right) {
                return Err(inexact(format!("no merge of {left:?} and {right:?}")));
            }
        }
    }
    Ok(scores)
}
