//! Text to speech: the request, its options and its result.

use std::ops::{Range, RangeInclusive};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::options::options;
use crate::{
    AudioSource, Error, Feature, MAX_TEXT_BYTES, Options, Pcm, Request, Result, Sampling, setters,
};

/// About an hour of speech, or 350 MB of samples.
const MAX_RETAINED_TEXT_BYTES: usize = 50_000;

/// A request to read text aloud.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Speak {
    pub text: String,
    pub options: SpeechOptions,
    /// Whether the samples go out as events, and are left out of the result.
    pub streamed: bool,
    /// If the text is one passage of a longer one, the byte at which it starts there. Such a
    /// passage may have nothing to pronounce.
    pub offset: Option<usize>,
}

impl Speak {
    /// The error of a text that has only punctuation, markup or emoji.
    pub fn nothing_to_pronounce() -> Error {
        Error::invalid("text", "it has no word or number to pronounce")
    }
}

impl Request for Speak {
    const NAME: &str = "text to speech";
    type Output = Speech;

    fn validate(&self) -> Result<()> {
        let most = if self.streamed { MAX_TEXT_BYTES } else { MAX_RETAINED_TEXT_BYTES };
        at_most("text", self.text.len(), most, "bytes")?;
        if self.offset.is_none() && self.text.trim().is_empty() {
            return Err(Error::invalid("text", "it is empty"));
        }
        self.options.validate()
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Speak]
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}

/// The options of a request for speech.
///
/// ```
/// # use lariat_core as lariat;
/// let options = lariat::SpeechOptions::new().voice("af_heart").speed(1.2);
/// assert!(options.validate().is_ok());
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct SpeechOptions {
    /// The text's language, as an English name or a code such as `fr`. Default: that of the voice,
    /// or else English.
    pub language: Option<String>,
    /// One of [`ModelInfo::voices`](crate::ModelInfo::voices), or the path of a Kokoro voice's
    /// `.bin` file. Default: the first.
    pub voice: Option<String>,
    /// How fast to speak, from 0.25 to 4. Default 1.
    pub speed: Option<f32>,
    /// A recording of the voice to speak in, of 1 to 60 seconds. Default: the model picks one.
    // The C ABI takes it beside the options, where it can name a buffer.
    #[schemars(skip)]
    pub speaker: Option<AudioSource>,
    /// How the speech codes are chosen. With a seed, the same request gives the same samples.
    pub sampling: Sampling,
    /// The most frames in all, of 80 ms each. Each passage also has a cap from its length.
    pub max_frames: Option<usize>,
}

options!(SpeechOptions { language, voice, speed, speaker, max_frames } including sampling: Sampling);

impl SpeechOptions {
    /// The values that [`speed`](field@Self::speed) may have.
    pub const SPEEDS: RangeInclusive<f32> = 0.25..=4.0;

    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { sampling: Sampling, speed: f32, max_frames: usize }

    /// Sets [`voice`](field@Self::voice).
    #[must_use]
    pub fn voice(mut self, name: impl Into<String>) -> Self {
        self.voice = Some(name.into());
        self
    }

    /// The path that `voice` gives, if it is not a name.
    #[doc(hidden)]
    pub fn voice_file(&self) -> Option<&str> {
        self.voice.as_deref().filter(|voice| voice.ends_with(".bin"))
    }

    /// Sets [`language`](field@Self::language).
    #[must_use]
    pub fn language(mut self, language: impl Into<String>) -> Self {
        self.language = Some(language.into());
        self
    }

    /// Sets [`speaker`](field@Self::speaker).
    #[must_use]
    pub fn speaker(mut self, recording: impl Into<AudioSource>) -> Self {
        self.speaker = Some(recording.into());
        self
    }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        if self.max_frames == Some(0) {
            return Err(Error::invalid("max_frames", "it must be at least 1"));
        }
        if let Some(speed) = self.speed.filter(|speed| !Self::SPEEDS.contains(speed)) {
            let (slowest, fastest) = Self::SPEEDS.into_inner();
            let reason = format!("{speed} is not between {slowest} and {fastest}");
            return Err(Error::invalid("speed", reason));
        }
        let speaker = self.speaker.as_ref().map_or(Ok(()), AudioSource::validate);
        speaker.map_err(|error| error.in_field("speaker")).and(self.sampling.validate())
    }
}

/// Finished speech.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Speech {
    /// The sample rate, and the samples unless they were streamed.
    pub audio: Pcm,
    /// How long it plays.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub duration: Duration,
    /// How many frames the model made.
    pub frames: usize,
    /// A frame cap was reached, so some of the text may not have been spoken.
    pub truncated: bool,
}

/// A word of the text, and when it is heard. Words that are read as one, such as `$5 million`,
/// count as one.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SpokenWord {
    /// The word as it was written, with its punctuation.
    pub text: String,
    /// Where that is in the whole text, in bytes of UTF-8.
    pub bytes: Range<usize>,
    /// When it starts, from the first sample of the speech.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub start: Duration,
    /// When it ends.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub end: Duration,
}
