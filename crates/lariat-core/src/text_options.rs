//! The options of a chat or completion request.

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Sampling, setters};

const MAX_STOPS: usize = 64;
const MAX_STOP_BYTES: usize = 1024;

/// The options of a chat or completion request.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TextOptions {
    /// How tokens are chosen.
    pub sampling: Sampling,
    /// The most tokens to generate. Default: until the model stops or the context is full.
    pub max_tokens: Option<usize>,
    /// Strings that end the reply and are left out of it: up to 64, of 1 to 1,024 bytes.
    pub stop: Vec<String>,
    /// Chat only: when the conversation does not fit, drop its oldest whole turns instead of
    /// failing. System messages and the last turn stay, and the reply says how many went.
    pub trim: bool,
}

impl TextOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { sampling: Sampling, max_tokens: usize, trim: bool }

    /// Adds a stop string.
    #[must_use]
    pub fn stop(mut self, stop: impl Into<String>) -> Self {
        self.stop.push(stop.into());
        self
    }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        self.sampling.validate()?;
        if self.max_tokens == Some(0) {
            return Err(Error::invalid("max_tokens", "it must be at least 1"));
        }
        if self.stop.len() > MAX_STOPS {
            return Err(Error::invalid("stop", format!("there are more than {MAX_STOPS} strings")));
        }
        if self.stop.iter().any(|stop| stop.is_empty() || stop.len() > MAX_STOP_BYTES) {
            return Err(Error::invalid(
                "stop",
                format!("each string must have 1 to {MAX_STOP_BYTES} bytes"),
            ));
        }
        Ok(())
    }

    /// The name of an option that is set and has no meaning outside a chat.
    pub(crate) fn chat_only(&self) -> Option<&'static str> {
        self.trim.then_some("trim")
    }
}
