//! A model's tokenizer.

use std::ffi::CStr;
use std::sync::Arc;

use llama_cpp_sys_4 as sys;

use super::{Model, caught, log};

/// A token id.
pub type Token = sys::llama_token;

/// How the tokenizer treats a token's spelling when it meets it in text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    /// Reached through the ordinary merges.
    Text,
    /// Matched whole, and hidden from output.
    Control,
    /// Matched whole, and shown in output, like `<think>`.
    Added,
}

/// The vocabulary inside a [`Model`].
#[derive(Clone)]
pub struct Vocab {
    raw: *const sys::llama_vocab,
    len: Token,
    _model: Arc<Model>,
}

// SAFETY: llama.h says that tokenizing is thread-safe, and the rest only reads.
unsafe impl Send for Vocab {}
// SAFETY: as above.
unsafe impl Sync for Vocab {}

impl Vocab {
    /// The model's vocabulary, unless it has no tokenizer.
    pub fn of(model: &Arc<Model>) -> Option<Self> {
        // SAFETY: the model is live and always has a vocabulary object, which it owns.
        unsafe {
            let raw = sys::llama_model_get_vocab(model.raw());
            (sys::llama_vocab_type(raw) != sys::LLAMA_VOCAB_TYPE_NONE).then(|| Self {
                raw,
                len: sys::llama_vocab_n_tokens(raw),
                _model: Arc::clone(model),
            })
        }
    }

    #[cfg(test)]
    pub(super) fn raw(&self) -> *const sys::llama_vocab {
        self.raw
    }

    /// Every token id.
    pub fn tokens(&self) -> std::ops::Range<Token> {
        0..self.len
    }

    /// The tokens of `text`, with special spellings parsed and nothing added. The error is
    /// llama.cpp's words.
    pub fn tokenize(&self, text: &str) -> Result<Vec<Token>, String> {
        // Requests are limited to far less, so this only guards the casts.
        let text = &text[..text.floor_char_boundary(i32::MAX as usize / 8)];
        let mut tokens = vec![0; text.len() + 8];
        loop {
            // SAFETY: both lengths are those of their buffers, and the text is valid UTF-8.
            let (count, cause) = log::explained(|| unsafe {
                caught::llama_tokenize(
                    self.raw,
                    text.as_ptr().cast(),
                    text.len() as i32,
                    tokens.as_mut_ptr(),
                    tokens.len() as i32,
                    false,
                    true,
                )
            });
            if count == i32::MIN {
                return Err(cause);
            }
            tokens.resize(count.unsigned_abs() as usize, 0);
            if count >= 0 {
                tokens.shrink_to_fit();
                return Ok(tokens);
            }
        }
    }

    /// The bytes that a token stands for, a control token's spelling included. An id out of
    /// range has none.
    pub fn piece(&self, token: Token) -> Vec<u8> {
        let mut bytes = vec![0_u8; 64];
        while self.tokens().contains(&token) {
            // SAFETY: the token is in range, and the length is the buffer's.
            let count = unsafe {
                caught::llama_token_to_piece(
                    self.raw,
                    token,
                    bytes.as_mut_ptr().cast(),
                    bytes.len() as i32,
                    0,
                    true,
                )
            };
            bytes.resize(count.unsigned_abs() as usize, 0);
            if count >= 0 {
                bytes.shrink_to_fit();
                return bytes;
            }
        }
        Vec::new()
    }

    /// A token's text and score as the file has them, unless the id is out of range.
    pub fn entry(&self, token: Token) -> Option<(String, f32)> {
        // SAFETY: the token is in range, and its text is a C string that the vocabulary owns.
        self.tokens().contains(&token).then(|| unsafe {
            let text = CStr::from_ptr(sys::llama_vocab_get_text(self.raw, token));
            (text.to_string_lossy().into_owned(), sys::llama_vocab_get_score(self.raw, token))
        })
    }

    /// How a token is matched. An id out of range counts as a control token.
    pub fn kind(&self, token: Token) -> TokenKind {
        if !self.tokens().contains(&token) {
            return TokenKind::Control;
        }
        // SAFETY: the token is in range.
        let attributes = unsafe { sys::llama_vocab_get_attr(self.raw, token) };
        if attributes & (sys::LLAMA_TOKEN_ATTR_CONTROL | sys::LLAMA_TOKEN_ATTR_UNKNOWN) != 0 {
            TokenKind::Control
        } else if attributes & sys::LLAMA_TOKEN_ATTR_USER_DEFINED != 0 {
            TokenKind::Added
        } else {
            TokenKind::Text
        }
    }

    /// Whether the token ends generation.
    pub fn is_end(&self, token: Token) -> bool {
        // SAFETY: this is a set lookup, so any id will do.
        unsafe { sys::llama_vocab_is_eog(self.raw, token) }
    }

    /// The token that every prompt must start with, if the model expects one.
    pub fn required_bos(&self) -> Option<Token> {
        // SAFETY: the vocabulary is live.
        let (required, token) =
            unsafe { (sys::llama_vocab_get_add_bos(self.raw), sys::llama_vocab_bos(self.raw)) };
        (required && self.tokens().contains(&token)).then_some(token)
    }

    /// Tokens that the model file says must never be sampled.
    pub fn suppressed(&self) -> &[Token] {
        let mut count = 0;
        // SAFETY: it returns `count` ids that the vocabulary owns, and null only with none.
        unsafe {
            let tokens = sys::llama_vocab_get_suppress_tokens(self.raw, &mut count);
            if count > 0 { std::slice::from_raw_parts(tokens, count as usize) } else { &[] }
        }
    }
}
