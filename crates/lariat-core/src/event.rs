//! What a task streams before it ends.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Logprob, Message, Pcm, Progress, Segment, SpokenReply, SpokenWord, ToolCallDelta,
    Transcript, VoiceActivity,
};

/// Something that happened while a task ran.
///
/// ```
/// # use lariat_core as lariat;
/// fn show(event: lariat::Event) {
///     match event {
///         lariat::Event::Text(text) => print!("{text}"),
///         lariat::Event::Reasoning(thought) => eprint!("{thought}"),
///         _ => {} // later versions may add events
///     }
/// }
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A long phase moved on.
    Progress(Progress),
    /// The next piece of text. It is never empty and never taken back.
    Text(String),
    /// The next piece of the model's thinking, which is no part of the text.
    Reasoning(String),
    /// The next piece of a tool call.
    ToolCall(ToolCallDelta),
    /// A chat session ran a tool, and this goes back to the model.
    ToolResult(Message),
    /// A token was chosen. It comes before any text that the token adds.
    Logprob(Logprob),
    /// This many old messages were left out so that the conversation would fit.
    Trimmed(usize),
    /// The next stretch of speech.
    Audio(Pcm),
    /// The words of the next stretch of audio.
    Segment(Segment),
    /// A guess at the live speech since the last segment. It replaces the guess before it, and
    /// an empty one withdraws that.
    Provisional(String),
    /// The words that start in the next [`Audio`](Self::Audio) event. In a voice session, those
    /// that have just begun to play.
    Words(Vec<SpokenWord>),
    /// In a voice session, the person began a turn or ended one.
    VoiceActivity(VoiceActivity),
    /// The words of the turn that ended. One with no text gets no reply.
    Transcript(Transcript),
    /// A voice session's reply is over.
    ReplyEnded(SpokenReply),
    /// A turn of a voice session failed. The session goes on.
    Error(Error),
}

impl Event {
    /// How much of a request's flow-control window this takes until it is read.
    #[doc(hidden)]
    pub fn weight(&self) -> usize {
        match self {
            // Unread reports replace one another, so they cannot pile up.
            Self::Progress(_) => 0,
            // Seconds of samples each, so only a few may wait.
            Self::Audio(_) => 64,
            _ => 1,
        }
    }
}
