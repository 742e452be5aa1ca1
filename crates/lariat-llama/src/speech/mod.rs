//! Text to speech and speech to text, on mtmd.

mod family;
mod passages;
mod qwen;
mod recognizer;
mod repetition;
mod speaker;

pub use family::Family;
pub use recognizer::Recognizer;
pub use speaker::Speaker;

use crate::Header;
use crate::tokenizer::Tokenizer;

pub const FAMILIES: &[Family] = &[Family::Speaker(&qwen::Tts), Family::Recognizer(&qwen::Asr)];

/// The family of a speech model, or `None` for any other model.
pub fn family_of(model: &Header, tokenizer: &Tokenizer) -> Option<Family> {
    FAMILIES.iter().copied().find(|family| family.matches(model, tokenizer))
}
