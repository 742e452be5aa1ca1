//! Generating text: a chat's next message, or more of a raw prompt.

use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::{
    Error, Feature, MAX_TEXT_BYTES, Message, Options, Part, Reply, Request, Result, TextOptions,
    conversation,
};

/// A request for the next message of a conversation.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Chat {
    pub messages: Vec<Message>,
    pub options: TextOptions,
}

/// A request for the length of the prompt that a chat would have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CountTokens(pub Chat);

/// A request to continue raw text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Complete {
    pub prompt: String,
    pub options: TextOptions,
}

/// A reply, with what the worker found when it checked the tool calls against their schemas.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Generated {
    /// The reply.
    pub reply: Box<Reply>,
    /// For each call, what is wrong with it. A backend leaves this empty.
    pub faults: Vec<Option<String>>,
}

impl From<Reply> for Generated {
    fn from(reply: Reply) -> Self {
        Self { reply: Box::new(reply), faults: Vec::new() }
    }
}

impl Request for Chat {
    const NAME: &str = "chat";
    type Output = Generated;

    fn validate(&self) -> Result<()> {
        conversation::validate(&self.messages).and(self.options.validate())
    }

    fn features(&self) -> Vec<Feature> {
        let parts = self.messages.iter().flat_map(|message| &message.content);
        let media = parts.filter_map(|part| match part {
            Part::Text(_) => None,
            Part::Image(_) => Some(Feature::ImageInput),
            Part::Audio(_) => Some(Feature::AudioInput),
        });
        let chat = if self.options.template.is_some() { Feature::Template } else { Feature::Chat };
        [chat].into_iter().chain(self.options.features()).chain(media).collect()
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}

impl Request for CountTokens {
    const NAME: &str = "counting a chat's tokens";
    type Output = usize;

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn features(&self) -> Vec<Feature> {
        self.0.features()
    }

    fn options(&self) -> Vec<&'static str> {
        self.0.options()
    }
}

impl Request for Complete {
    const NAME: &str = "text completion";
    type Output = Generated;

    fn validate(&self) -> Result<()> {
        if let Some(option) = self.options.chat_only() {
            return Err(Error::invalid(option, "it applies to chat, not to raw completion"));
        }
        at_most("prompt", self.prompt.len(), MAX_TEXT_BYTES, "bytes")?;
        self.options.validate()
    }

    fn features(&self) -> Vec<Feature> {
        [Feature::Completion].into_iter().chain(self.options.features()).collect()
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}
