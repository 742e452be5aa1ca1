//! What a chat or completion ends with.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Logprob, Message, ToolCall};

/// A finished chat reply or completion.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Reply {
    /// The whole text: the same as the streamed pieces, joined.
    pub text: String,
    /// What the model thought first, if it reasons.
    pub reasoning: String,
    /// The calls to run, each valid under its tool's schema. A reply that was cut has none.
    pub tool_calls: Vec<ToolCall>,
    /// One for each token but the one that ends the reply, if they were asked for.
    pub logprobs: Vec<Logprob>,
    /// Why it ended.
    pub finish_reason: FinishReason,
    /// The stop string that ended it, if one did.
    #[serde(default)]
    pub stop_string: Option<String>,
    /// Token counts.
    pub usage: Usage,
    /// Where the time went.
    pub timings: Timings,
    /// How many old messages were left out so that the conversation would fit.
    pub trimmed_messages: usize,
}

impl Reply {
    /// The reply as the next message of its conversation.
    pub fn to_message(&self) -> Message {
        let mut message = Message::assistant(&self.text);
        message.reasoning.clone_from(&self.reasoning);
        message.tool_calls.clone_from(&self.tool_calls);
        message
    }
}

/// Why generation ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// The model ended its reply, or reached a stop string.
    #[default]
    Stop,
    /// The model is waiting for the results of its tool calls.
    ToolCalls,
    /// The reply reached `max_tokens`.
    Length,
    /// The reply filled the context.
    ContextFull,
}

/// Token counts for one request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens in the prompt, cached ones included.
    pub prompt_tokens: usize,
    /// Prompt tokens that were reused from an earlier request.
    pub cached_tokens: usize,
    /// Tokens generated.
    pub completion_tokens: usize,
    /// Generated tokens that needed no pass of their own, since they were forced or drafted.
    pub shortcut_tokens: usize,
    /// Generated tokens that were spent on thinking.
    #[serde(default)]
    pub reasoning_tokens: usize,
}

/// Wall-clock times for one request, measured in the worker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Timings {
    /// From arrival until work began.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub queue: Duration,
    /// From then until the first token.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub prefill: Duration,
    /// From the first token until the last.
    #[serde(with = "crate::seconds")]
    #[schemars(with = "f64")]
    pub decode: Duration,
}
