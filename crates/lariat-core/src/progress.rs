//! Progress reports, and the handle through which blocking work makes them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::CancelToken;

/// A phase of work that can take long. Each names the unit of its [`Progress`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Waiting for another process that is fetching the same file. No unit.
    Wait,
    /// Downloading a file, in bytes.
    Download,
    /// Converting safetensors to GGUF, in bytes read.
    Import,
    /// Loading weights, in percent.
    Load,
    /// Reading the prompt, in tokens.
    Prefill,
    /// Speaking, in bytes of the text that have been spoken.
    Speak,
    /// The model has begun to turn speech codes or phonemes into sound. In frames made so far.
    Vocode,
    /// Transcribing, in milliseconds of audio.
    Transcribe,
    /// Embedding, ranking or deciding, in texts, documents or questions.
    Encode,
    /// Waiting until a server that limits its requests takes one again, in seconds.
    RateLimit,
}

/// How far a [`Stage`] has come. A reader that falls behind sees only the latest report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Progress {
    /// The phase.
    pub stage: Stage,
    /// The file being worked on, the server being waited for, or empty.
    pub item: String,
    /// Units done.
    pub done: u64,
    /// Units in all, when known.
    pub total: Option<u64>,
}

impl Progress {
    #[doc(hidden)]
    pub fn new(stage: Stage, item: impl Into<String>, done: u64, total: Option<u64>) -> Self {
        Self { stage, item: item.into(), done, total }
    }
}

/// What blocking work is given so that it can be watched and stopped.
#[derive(Clone, Copy)]
pub struct Monitor<'a> {
    /// Polled at least every few milliseconds.
    pub cancel: &'a CancelToken,
    /// Takes progress reports. It never blocks.
    pub report: &'a (dyn Fn(Progress) + Sync),
}
