//! The places in a prompt where a later one is likely to depart from it.

use lariat_core::{Message, Part};

use crate::ffi::{Rendered, Token, Vocab};

/// Text that is appended to a raw prompt can change how its last few tokens are split.
const UNSETTLED_TOKENS: usize = 4;

/// Token counts from the start of a prompt.
#[derive(Debug, Clone, Copy, Default)]
pub struct Boundaries {
    /// Where the last message's text starts. An edit of that message departs here or later.
    pub last_message: usize,
    /// Where the opening of the reply starts. Many templates write a finished reply differently,
    /// without its thinking for example, so the next turn departs here or later.
    pub history_end: usize,
}

impl Boundaries {
    pub fn of_text(tokens: &[Token]) -> Self {
        Self { last_message: 0, history_end: tokens.len().saturating_sub(UNSETTLED_TOKENS) }
    }

    /// A wrong answer costs only time, so the text is searched for and not tracked through the template.
    pub fn of_chat(
        tokens: &[Token],
        rendered: &Rendered,
        messages: &[Message],
        vocab: &Vocab,
    ) -> Self {
        let prompt = rendered.prompt.as_str();
        let history = prompt.strip_suffix(&rendered.generation_prompt).unwrap_or(prompt);
        let mut parts = messages.last().into_iter().flat_map(|message| &message.content);
        let text =
            parts.find_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
        let tokens_before = |offset: usize| {
            let (mut count, mut bytes) = (tokens.len(), prompt.len() - offset);
            while bytes > 0 && count > 0 && tokens[count - 1] >= 0 {
                count -= 1;
                bytes = bytes.saturating_sub(vocab.piece(tokens[count]).len());
            }
            // The last token is never reused, since the reply needs its logits.
            count.min(tokens.len().saturating_sub(1))
        };
        Self {
            last_message: text.and_then(|text| history.rfind(text.trim())).map_or(0, tokens_before),
            history_end: tokens_before(history.len()),
        }
    }
}
