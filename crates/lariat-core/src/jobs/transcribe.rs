//! Speech to text: the request, its options and its result.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::options::options;
use crate::{AudioSource, Error, Feature, Options, Request, Result, setters};

const MAX_PROMPT_BYTES: usize = 64 << 10;

/// A request for the words of a recording.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Transcribe {
    pub audio: AudioSource,
    pub options: TranscribeOptions,
}

impl Request for Transcribe {
    const NAME: &str = "transcription";
    type Output = Transcript;

    fn validate(&self) -> Result<()> {
        self.audio.validate().and(self.options.validate())
    }

    fn features(&self) -> Vec<Feature> {
        let translate = self.options.translate.then_some(Feature::Translate);
        [Feature::Transcribe].into_iter().chain(translate).collect()
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}

/// The options of a transcription.
///
/// ```
/// # use lariat_core as lariat;
/// let options = lariat::TranscribeOptions::new().language("en").prompt("Lariat, GGUF");
/// assert!(options.validate().is_ok());
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TranscribeOptions {
    /// The spoken language, as an English name or a code such as `fr`. Default: detected.
    pub language: Option<String>,
    /// Names, terms or the topic, to help the model spell them. Up to 64 KiB, and for Whisper
    /// 223 tokens.
    pub prompt: Option<String>,
    /// The most tokens for each segment. Reaching it ends the task `Truncated`. Default: 512 for
    /// Qwen3-ASR, and none for Whisper.
    pub max_tokens: Option<usize>,
    /// Writes English, whatever is spoken. It needs [`Feature::Translate`].
    pub translate: bool,
}

options!(TranscribeOptions { language, prompt, max_tokens, translate });

impl TranscribeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { max_tokens: usize, translate: bool }

    /// Sets [`language`](field@Self::language).
    #[must_use]
    pub fn language(self, language: impl Into<String>) -> Self {
        Self { language: Some(language.into()), ..self }
    }

    /// Sets [`prompt`](field@Self::prompt).
    #[must_use]
    pub fn prompt(self, prompt: impl Into<String>) -> Self {
        Self { prompt: Some(prompt.into()), ..self }
    }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        if self.max_tokens == Some(0) {
            return Err(Error::invalid("max_tokens", "it must be at least 1"));
        }
        at_most("prompt", self.prompt.as_ref().map_or(0, String::len), MAX_PROMPT_BYTES, "bytes")
    }
}

/// The words of one stretch of audio.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Segment {
    /// Where the stretch begins.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub start: Duration,
    /// Where it ends.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub end: Duration,
    /// What was said. It is never empty.
    pub text: String,
}

/// A finished transcription.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Transcript {
    /// Every segment's text, joined.
    pub text: String,
    /// The language of the first speech, as a lower-case English name.
    pub language: Option<String>,
    /// The stretches that had speech, in order.
    pub segments: Vec<Segment>,
    /// The length of the audio.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub duration: Duration,
}

impl Transcript {
    /// Whether the audio had no speech, in which case the text is empty.
    pub fn no_speech(&self) -> bool {
        self.segments.is_empty()
    }

    /// Appends a segment, with a space before it unless the script has none between sentences.
    #[doc(hidden)]
    pub fn push(&mut self, segment: Segment) {
        let is_unspaced = |last| matches!(last, '\u{3000}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{FF00}'..='\u{FF65}');
        if self.text.chars().next_back().is_some_and(|last| !is_unspaced(last)) {
            self.text.push(' ');
        }
        self.text.push_str(&segment.text);
        self.segments.push(segment);
    }
}
