//! What a loaded model can do, and why not.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Something that a model and its runtime may be able to do.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Feature {
    /// Conversations, through the model's chat template.
    Chat,
    /// Continuing raw text.
    Completion,
    /// Turning text into token ids and back.
    Tokenize,
    /// Tool calls.
    Tools,
    /// Replies held to JSON, or to a JSON Schema.
    JsonSchema,
    /// Replies held to a regular expression.
    Regex,
    /// Replies held to a GBNF grammar.
    Gbnf,
    /// Thinking before the answer.
    Reasoning,
    /// A limit on the tokens of thinking.
    ReasoningBudget,
    /// The probabilities of tokens.
    Logprobs,
    /// A chat template of the caller's own.
    Template,
    /// The same text for the same seed, whatever else is cached or running.
    Reproducible,
    /// Speculative decoding.
    Speculation,
    /// LoRA adapters.
    Adapters,
    /// Saving a chat's KV cache with its history.
    SavedCache,
    /// Images in messages.
    ImageInput,
    /// Sounds in messages.
    AudioInput,
    /// Text to speech.
    Speak,
    /// Speech to text.
    Transcribe,
    /// Speech in any language to English text.
    Translate,
    /// Turning texts into vectors.
    Embed,
    /// Ordering documents by relevance to a query.
    Rerank,
    /// Answering typed questions about a state.
    Decide,
    /// Speech whose events say when each word is heard.
    SpokenWords,
    /// Speech that differs from one seed to another.
    VariedSpeech,
    /// Transcripts that say when each word was spoken.
    WordTimes,
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Chat => "chat",
            Self::Completion => "text completion",
            Self::Tokenize => "tokenizing",
            Self::Tools => "tool calling",
            Self::JsonSchema => "JSON output",
            Self::Regex => "a regex format",
            Self::Gbnf => "a GBNF format",
            Self::Reasoning => "reasoning",
            Self::ReasoningBudget => "reasoning_budget",
            Self::Logprobs => "logprobs",
            Self::Template => "a template override",
            Self::Reproducible => "reproducible mode",
            Self::Speculation => "speculation",
            Self::Adapters => "a LoRA adapter",
            Self::SavedCache => "saving the KV cache",
            Self::ImageInput => "image input",
            Self::AudioInput => "audio input",
            Self::Speak => "text to speech",
            Self::Transcribe => "transcription",
            Self::Translate => "translation",
            Self::Embed => "embedding",
            Self::Rerank => "reranking",
            Self::Decide => "deciding",
            Self::SpokenWords => "timing spoken words",
            Self::VariedSpeech => "varying speech by seed",
            Self::WordTimes => "timing the words of a transcript",
        })
    }
}

/// The features of a loaded model, with a reason for each that it lacks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capabilities {
    supported: Vec<Feature>,
    unsupported: BTreeMap<Feature, String>,
}

impl Capabilities {
    /// Whether requests that need `feature` are accepted.
    pub fn supports(&self, feature: Feature) -> bool {
        self.supported.contains(&feature)
    }

    /// The features that are supported.
    pub fn supported(&self) -> impl Iterator<Item = Feature> {
        self.supported.iter().copied()
    }

    /// The error that a request needing `feature` would get, if any.
    pub fn check(&self, feature: Feature) -> Result<()> {
        if self.supports(feature) {
            return Ok(());
        }
        let reason = self.unsupported.get(&feature).map_or("this runtime lacks it", String::as_str);
        Err(Error::unsupported(feature, reason))
    }

    /// Records `feature` as supported, or as lacking for a reason.
    #[doc(hidden)]
    pub fn set(&mut self, feature: Feature, lacking: Option<&str>) {
        self.supported.retain(|&other| other != feature);
        self.unsupported.remove(&feature);
        match lacking {
            None => self.supported.push(feature),
            Some(reason) => drop(self.unsupported.insert(feature, reason.to_owned())),
        }
    }
}
