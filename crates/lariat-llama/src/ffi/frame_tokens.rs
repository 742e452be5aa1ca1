//! The tokens that a model expects around and between texts.

use llama_cpp_sys_4 as sys;

use super::{Model, Token};

/// A vocabulary's framing tokens. Each is absent if the model has none, or does not add it.
#[derive(Debug, Clone, Copy)]
pub struct FrameTokens {
    /// Goes before a text: `[CLS]`, or BOS.
    pub opening: Option<Token>,
    /// Goes after a text: `[SEP]`, or EOS.
    pub closing: Option<Token>,
    /// Goes before the second text of a pair, after the first one's `closing`.
    pub reopening: Option<Token>,
    pub separator: Option<Token>,
    pub mask: Option<Token>,
}

impl FrameTokens {
    /// Reads them from a model.
    pub fn of(model: &Model) -> Self {
        // SAFETY: the model is live and owns its vocabulary, of which these only read fields.
        unsafe {
            let vocab = sys::llama_model_get_vocab(model.raw());
            let known =
                |token| (0..sys::llama_vocab_n_tokens(vocab)).contains(&token).then_some(token);
            let (bos, eos) =
                (known(sys::llama_vocab_bos(vocab)), known(sys::llama_vocab_eos(vocab)));
            let (separator, mask) =
                (known(sys::llama_vocab_sep(vocab)), known(sys::llama_vocab_mask(vocab)));
            // llama.cpp frames WordPiece text whatever the file's flags say.
            if sys::llama_vocab_type(vocab) == sys::LLAMA_VOCAB_TYPE_WPM {
                return Self { opening: bos, closing: separator, reopening: None, separator, mask };
            }
            Self {
                opening: bos.filter(|_| sys::llama_vocab_get_add_bos(vocab)),
                closing: eos.filter(|_| sys::llama_vocab_get_add_eos(vocab)),
                reopening: separator.filter(|_| sys::llama_vocab_get_add_sep(vocab)),
                separator,
                mask,
            }
        }
    }
}
