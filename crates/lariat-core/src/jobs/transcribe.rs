//! Speech to text: the request, its options and its result.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::options::options;
use crate::{AudioSource, Error, Feature, Options, Request, Result, is_unspaced, setters};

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
        let words = self.options.words.then_some(Feature::WordTimes);
        [Feature::Transcribe].into_iter().chain(translate).chain(words).collect()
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
    /// The spoken language, as an English name or a code such as `fr`. Default: detected for
    /// each stretch of speech.
    pub language: Option<String>,
    /// Names, terms or the topic, to help the model spell them. Up to 64 KiB, and for Whisper
    /// 223 tokens.
    pub prompt: Option<String>,
    /// The most tokens for each segment. Reaching it ends the task `Truncated`. Default: 512 for
    /// Qwen3-ASR, and none for Whisper.
    pub max_tokens: Option<usize>,
    /// Writes English, whatever is spoken. It needs [`Feature::Translate`].
    pub translate: bool,
    /// Refuses a model that leaves [`Segment::words`] empty. It needs [`Feature::WordTimes`].
    pub words: bool,
    /// Which of a file's audio tracks to read, counting from 1. Default: the one that the file
    /// marks as its default.
    pub track: Option<usize>,
    /// Whether the model hears only what voice detection takes for speech. Turn it off for songs.
    /// Default: on for Whisper, and off for Qwen3-ASR, which tells speech from noise itself.
    pub voice_filter: Option<bool>,
    /// For Whisper: whether a short stretch of speech is first tried without the silence that fills
    /// it up to 30 seconds. That is about three times as fast, and a little less accurate.
    /// Default: off, but on in a voice session.
    pub short_window: Option<bool>,
}

options!(TranscribeOptions {
    language,
    prompt,
    max_tokens,
    translate,
    words,
    track,
    voice_filter,
    short_window
});

impl TranscribeOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { max_tokens: usize, translate: bool, words: bool, track: usize, voice_filter: bool, short_window: bool }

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
        if self.track == Some(0) {
            return Err(Error::invalid("track", "audio tracks are counted from 1"));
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
    /// The language that was spoken, as a lower-case English name.
    #[serde(default)]
    pub language: Option<String>,
    /// The words of `text`, in order. It is empty unless the model has [`Feature::WordTimes`].
    #[serde(default)]
    pub words: Vec<Word>,
    /// How the model came to the text.
    #[serde(default)]
    pub decoding: Decoding,
}

/// One word of a [`Segment`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Word {
    /// The word, with its punctuation.
    pub text: String,
    /// Where it begins.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub start: Duration,
    /// Where it ends.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub end: Duration,
    /// The mean probability that the model gave to its tokens, from 0 to 1.
    pub confidence: f32,
}

/// The model's own figures for a [`Segment`].
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decoding {
    /// The ids of its tokens.
    pub tokens: Vec<u32>,
    /// The mean natural logarithm of their probabilities.
    pub mean_logprob: f32,
    /// The probability that its window has no speech, if the model gives one.
    pub no_speech_probability: Option<f32>,
    /// It is 0, unless a reply looped and was drawn again.
    pub temperature: f32,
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
    /// Where the audio ends.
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
        // Thai and its neighbours put a space between sentences.
        let needs_space = |last| last < '\u{3000}' || !is_unspaced(last);
        if self.text.chars().next_back().is_some_and(needs_space) {
            self.text.push(' ');
        }
        self.text.push_str(&segment.text);
        self.language = self.language.take().or_else(|| segment.language.clone());
        self.segments.push(segment);
    }
}
