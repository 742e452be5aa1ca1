//! The options and the events of voice activity detection.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, setters};

/// How readily a `VoiceDetector` takes sound for speech, and a pause for its end.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct VoiceDetectorOptions {
    /// The probability at which speech starts, above 0 and below 1. It goes on while the
    /// probability is at least 0.7 of this. Default: 0.5.
    pub threshold: f32,
    /// Shorter speech is not reported. Default: 0.15 s.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub min_speech: Duration,
    /// A shorter pause does not end speech. Default: 0.2 s.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub min_silence: Duration,
}

impl Default for VoiceDetectorOptions {
    fn default() -> Self {
        Self {
            threshold: 0.5,
            min_speech: Duration::from_millis(150),
            min_silence: Duration::from_millis(200),
        }
    }
}

impl VoiceDetectorOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { threshold: f32, min_speech: Duration, min_silence: Duration }

    /// Checks the options, as a detector does when it is made.
    pub fn validate(&self) -> Result<()> {
        if self.threshold > 0.0 && self.threshold < 1.0 {
            return Ok(());
        }
        Err(Error::invalid("threshold", "it must be above 0 and below 1"))
    }
}

/// A change between speech and its absence. Times count from the first sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum VoiceActivity {
    /// Speech began at this time. It is reported `min_speech` later.
    Started(
        #[serde(with = "crate::seconds")]
        #[schemars(with = "f64")]
        Duration,
    ),
    /// Speech ended at this time. It is reported `min_silence` later.
    Stopped(
        #[serde(with = "crate::seconds")]
        #[schemars(with = "f64")]
        Duration,
    ),
}
