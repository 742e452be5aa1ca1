//! What differs between families of speech models. A new family is one file that implements one
//! of these traits, and a line in `FAMILIES`.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::time::Duration;

use lariat_core::{Error, Feature, Result, Sampling};
use serde_json::Value;

use crate::Header;
use crate::ffi::Vocab;
use crate::tokenizer::Tokenizer;

/// A family that turns text into frames of speech codes, which mtmd's vocoder turns into sound.
pub trait SpeakerFamily {
    /// Whether a model is of this family.
    fn matches(&self, model: &Header) -> bool;

    /// The `clip.gen.audio.projector_type` of its projector.
    fn projector_type(&self) -> &'static str;

    /// The languages and dialects that a model speaks, as mtmd names them.
    fn languages(&self, vocab: &Vocab) -> Vec<String>;

    /// The language of a request that names none.
    fn default_language(&self) -> &'static str;

    /// The sampling of a request that sets none, given what the model's file recommends.
    fn sampling(&self, recommended: &Sampling) -> Sampling;

    /// The positions that the prompt adds to its text.
    fn prompt_overhead(&self) -> usize;

    /// The frames after which a passage has surely run away.
    fn frame_cap(&self, passage: &str) -> usize;

    /// Whether a graph node is one of the vocoder's first.
    fn starts_vocoder(&self, node: &CStr) -> bool;
}

/// A family that hears a window of audio as part of a chat, and replies with its words.
pub trait RecognizerFamily {
    /// Whether a model is of this family.
    fn matches(&self, tokenizer: &Tokenizer) -> bool;

    /// The `clip.audio.projector_type` of its projector.
    fn projector_type(&self) -> &'static str;

    /// How long a window may be. A shorter one is padded with silence.
    fn window(&self) -> RangeInclusive<Duration>;

    /// The messages of the prompt, given the caller's hints. `MEDIA_MARK` stands for the audio.
    fn messages(&self, hints: &str) -> Value;

    /// The start of a reply, which holds the model to a language.
    fn reply_opening(&self, language: &str) -> Result<String>;

    /// Whether `parse_reply` needs to see this control token.
    fn keeps_control(&self, piece: &[u8]) -> bool;

    /// The language and the words of a reply, or of any start of one.
    fn parse_reply<'a>(&self, reply: &'a str) -> (Option<String>, &'a str);
}

#[derive(Clone, Copy)]
pub enum Family {
    Speaker(&'static dyn SpeakerFamily),
    Recognizer(&'static dyn RecognizerFamily),
}

impl Family {
    pub fn matches(self, model: &Header, tokenizer: &Tokenizer) -> bool {
        match self {
            Self::Speaker(family) => family.matches(model),
            Self::Recognizer(family) => family.matches(tokenizer),
        }
    }

    pub fn feature(self) -> Feature {
        match self {
            Self::Speaker(_) => Feature::Speak,
            Self::Recognizer(_) => Feature::Transcribe,
        }
    }

    pub fn check_projector(self, projector: &Header) -> Result<()> {
        let (key, wanted) = match self {
            Self::Speaker(family) => ("clip.gen.audio.projector_type", family.projector_type()),
            Self::Recognizer(family) => ("clip.audio.projector_type", family.projector_type()),
        };
        if projector.text(key).or(projector.text("clip.projector_type")) != Some(wanted) {
            return Err(Error::model(format!(
                "the projector is not this model's: {} needs one of type {wanted}",
                self.feature()
            )));
        }
        Ok(())
    }
}
