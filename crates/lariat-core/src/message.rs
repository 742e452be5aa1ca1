//! The messages of a conversation.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{AudioSource, Error, ImageSource, ToolCall};

/// Who a message is from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// Instructions from the app.
    #[serde(alias = "developer")]
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// A tool that the model called.
    Tool,
}

impl FromStr for Role {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name {
            "system" | "developer" => Ok(Self::System),
            "user" => Ok(Self::User),
            "assistant" => Ok(Self::Assistant),
            "tool" => Ok(Self::Tool),
            _ => Err(Error::invalid("role", format!("{name:?} is not a known role"))),
        }
    }
}

/// One piece of a message's content.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text. It stays text, even where it spells one of the model's control tokens.
    Text(String),
    /// A picture, for a model that sees.
    Image(ImageSource),
    /// A sound, for a model that hears.
    Audio(AudioSource),
}

/// One message of a conversation.
///
/// ```
/// # use lariat_core as lariat;
/// let question = lariat::Message::user("What is this?").image("photo.jpg");
/// assert!(matches!(question.content[..], [lariat::Part::Image(_), lariat::Part::Text(_)]));
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Message {
    /// Who it is from.
    pub role: Role,
    /// What it says.
    pub content: Vec<Part>,
    /// What the assistant thought first. Most templates leave it out of older turns.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reasoning: String,
    /// The calls that the assistant made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool_call_id: Option<String>,
}

impl Message {
    /// A text message from `role`.
    pub fn new(role: Role, text: impl Into<String>) -> Self {
        Self::from_parts(role, [Part::Text(text.into())])
    }

    /// A message of text, images and sounds, which the model meets in this order. A line break
    /// goes between neighbouring texts.
    pub fn from_parts(role: Role, parts: impl IntoIterator<Item = Part>) -> Self {
        let content = parts.into_iter().collect();
        Self { role, content, reasoning: String::new(), tool_calls: Vec::new(), tool_call_id: None }
    }

    /// Instructions from the app.
    pub fn system(text: impl Into<String>) -> Self {
        Self::new(Role::System, text)
    }

    /// A message from the person.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, text)
    }

    /// An earlier reply of the model.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, text)
    }

    /// The result of the call with this id.
    pub fn tool_result(call_id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tool_call_id: Some(call_id.into()), ..Self::new(Role::Tool, text) }
    }

    /// Adds an image ahead of the text, which is where models expect it.
    #[must_use]
    pub fn image(self, image: impl Into<ImageSource>) -> Self {
        self.with_media(Part::Image(image.into()))
    }

    /// Adds a sound ahead of the text.
    #[must_use]
    pub fn audio(self, audio: impl Into<AudioSource>) -> Self {
        self.with_media(Part::Audio(audio.into()))
    }

    fn with_media(mut self, media: Part) -> Self {
        let first_text = self.content.iter().position(|part| matches!(part, Part::Text(_)));
        self.content.insert(first_text.unwrap_or(self.content.len()), media);
        self
    }

    /// The text parts, end to end. The model reads them with a line break between neighbours.
    pub fn text(&self) -> String {
        self.content
            .iter()
            .map(|part| if let Part::Text(text) = part { text.as_str() } else { "" })
            .collect()
    }
}

/// Anything that can stand for a conversation. A string is one user message.
pub trait IntoMessages {
    /// The messages, oldest first.
    fn into_messages(self) -> Vec<Message>;
}

impl IntoMessages for String {
    fn into_messages(self) -> Vec<Message> {
        vec![Message::user(self)]
    }
}

impl IntoMessages for &String {
    fn into_messages(self) -> Vec<Message> {
        vec![Message::user(self)]
    }
}

impl IntoMessages for &str {
    fn into_messages(self) -> Vec<Message> {
        vec![Message::user(self)]
    }
}

impl IntoMessages for Message {
    fn into_messages(self) -> Vec<Message> {
        vec![self]
    }
}

impl IntoMessages for Vec<Message> {
    fn into_messages(self) -> Vec<Message> {
        self
    }
}

impl IntoMessages for &Vec<Message> {
    fn into_messages(self) -> Vec<Message> {
        self.clone()
    }
}

impl IntoMessages for &[Message] {
    fn into_messages(self) -> Vec<Message> {
        self.to_vec()
    }
}

impl<const N: usize> IntoMessages for [Message; N] {
    fn into_messages(self) -> Vec<Message> {
        self.into()
    }
}
