//! What a task streams before it ends.

use serde::{Deserialize, Serialize};

use crate::Progress;

/// Something that happened while a task ran.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A long phase moved on.
    Progress(Progress),
    /// The next piece of text. It is never empty and never taken back.
    Text(String),
    /// This many old messages were left out so that the conversation would fit.
    Trimmed(usize),
}

impl Event {
    /// How much of a request's flow-control window this takes until it is read.
    #[doc(hidden)]
    pub fn weight(&self) -> usize {
        match self {
            // Unread reports replace one another, so they cannot pile up.
            Self::Progress(_) => 0,
            _ => 1,
        }
    }
}
