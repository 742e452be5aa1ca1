//! The options of a spoken conversation, and how each of its replies ends.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    AudioSource, Error, Message, Result, SpeechOptions, ToolCall, TranscribeOptions,
    VoiceDetectorOptions, setters,
};

/// How a `VoiceSession` listens and speaks.
///
/// ```
/// # use lariat_core as lariat;
/// let patient = std::time::Duration::from_secs(1);
/// let options = lariat::VoiceSessionOptions::new().turn_silence(patient).output_rate(48_000);
/// assert!(options.validate().is_ok());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VoiceSessionOptions {
    /// The rate of the samples to play, in Hz. Default: that of the microphone.
    pub output_rate: Option<u32>,
    /// Whether a silence ends a turn. Turn it off for push-to-talk. Default: on.
    pub detect_turns: bool,
    /// The silence that ends a turn. Default: 0.5 s.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub turn_silence: Duration,
    /// Shorter speech starts no turn, and interrupts nothing. Default: 0.15 s.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub min_speech: Duration,
    /// The probability at which sound counts as speech, above 0 and below 1. Default: 0.5.
    pub threshold: f32,
    /// Whether speech stops a reply. If not, it is answered after the reply. Default: on.
    pub barge_in: bool,
    /// Whether what was played is removed from the microphone's sound. Turn it off where the
    /// system already does that. Default: on.
    pub echo_cancellation: bool,
    /// The options of the recogniser.
    pub transcription: TranscribeOptions,
    /// The options of the voice.
    pub speech: SpeechOptions,
}

impl Default for VoiceSessionOptions {
    fn default() -> Self {
        let VoiceDetectorOptions { threshold, min_speech, .. } = VoiceDetectorOptions::new();
        Self {
            output_rate: None,
            detect_turns: true,
            turn_silence: Duration::from_millis(500),
            min_speech,
            threshold,
            barge_in: true,
            echo_cancellation: true,
            transcription: TranscribeOptions::new(),
            speech: SpeechOptions::new(),
        }
    }
}

impl VoiceSessionOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        output_rate: u32,
        detect_turns: bool,
        turn_silence: Duration,
        min_speech: Duration,
        threshold: f32,
        barge_in: bool,
        echo_cancellation: bool,
        transcription: TranscribeOptions,
        speech: SpeechOptions,
    }

    /// Checks what can be checked without a model, as a session does when it starts.
    pub fn validate(&self) -> Result<()> {
        let rate = self.output_rate.map_or(Ok(()), AudioSource::check_sample_rate);
        rate.map_err(|error| error.in_field("output_rate"))?;
        if self.speech.max_frames.is_some() {
            let reason = "a voice session speaks its replies whole; set the chat's max_tokens";
            return Err(Error::unsupported("max_frames", reason));
        }
        if self.transcription.track.is_some() {
            return Err(Error::unsupported("track", "a microphone has only one"));
        }
        self.detector().validate().and(self.transcription.validate()).and(self.speech.validate())
    }

    #[doc(hidden)]
    pub fn detector(&self) -> VoiceDetectorOptions {
        let Self { threshold, min_speech, turn_silence: min_silence, .. } = *self;
        VoiceDetectorOptions { threshold, min_speech, min_silence }
    }
}

/// A reply of a voice session that is over: nothing of it plays, and its native work has stopped.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SpokenReply {
    /// How it ended.
    pub outcome: ReplyOutcome,
    /// The words that were played, which are all that the history keeps.
    pub text: String,
    /// Calls to tools that have no handler. Send their results next.
    pub tool_calls: Vec<ToolCall>,
    /// What the history gained: the person's words, the reply, and any calls and results.
    pub messages: Vec<Message>,
}

/// How a [`SpokenReply`] ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ReplyOutcome {
    /// It was played to its end.
    #[default]
    Completed,
    /// The person spoke over it, or the app stopped it.
    Interrupted,
    /// A model failed, and an error event has said why.
    Failed,
}
