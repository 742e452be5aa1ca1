//! One item of a session's conversation: how it is read, shown, and put to the model.

use std::time::Duration;

use lariat::{Message, Part, Role, SpokenWord, ToolCall, heard_bytes};
use serde_json::{Value, json};

use super::new_id;
use crate::error::{ApiError, Result};
use crate::wire::{Fields, media};

const MAX_ID_BYTES: usize = 256;

#[derive(Clone)]
pub struct Item {
    pub id: String,
    /// `in_progress`, `completed` or `incomplete`.
    pub status: &'static str,
    pub body: Body,
}

#[derive(Clone)]
pub enum Body {
    Message(Role, Vec<Content>),
    Call(ToolCall),
    Output { call_id: String, output: String },
}

#[derive(Clone)]
pub enum Content {
    Text(String),
    Image(Vec<u8>),
    /// The person's speech. It has no transcript until the recogniser is done, or if that failed.
    Heard(Option<String>),
    /// The model's speech. The audio itself is not kept.
    Spoken {
        transcript: String,
        words: Vec<SpokenWord>,
        duration: Duration,
    },
}

impl Item {
    pub fn new(status: &'static str, body: Body) -> Self {
        Self { id: new_id("item"), status, body }
    }

    pub fn read(fields: &mut Fields) -> Result<Self> {
        let id: Option<String> = fields.take("id")?;
        if id.as_ref().is_some_and(|id| id.is_empty() || id.len() > MAX_ID_BYTES) {
            return Err(fields.invalid("id", format!("it must have 1 to {MAX_ID_BYTES} bytes")));
        }
        fields.accept(&["object", "status"]);
        let kind: String = fields.require("type")?;
        let body = match kind.as_str() {
            "message" => match fields.require("role")? {
                Role::Tool => return Err(fields.invalid("role", "use a function_call_output")),
                role => Body::Message(role, fields.list("content", content)?),
            },
            "function_call" => Body::Call(ToolCall::new(
                fields.take("call_id")?.unwrap_or_else(|| new_id("call")),
                fields.require::<String>("name")?,
                fields.require::<String>("arguments")?,
            )),
            "function_call_output" => Body::Output {
                call_id: fields.require("call_id")?,
                output: fields.require("output")?,
            },
            _ => {
                let known = "message, function_call or function_call_output";
                return Err(fields.unsupported("type", format!("{kind:?} is not {known}")));
            }
        };
        Ok(Self { id: id.unwrap_or_else(|| new_id("item")), status: "completed", body })
    }

    pub fn to_json(&self) -> Value {
        let mut item = match &self.body {
            Body::Message(role, content) => {
                let content: Value = content.iter().map(|part| part.to_json(*role)).collect();
                json!({ "type": "message", "role": role, "content": content })
            }
            Body::Call(ToolCall { id, name, arguments, .. }) => {
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
            }
            Body::Output { call_id, output } => {
                json!({ "type": "function_call_output", "call_id": call_id, "output": output })
            }
        };
        (item["id"], item["status"]) = (self.id.as_str().into(), self.status.into());
        item["object"] = "realtime.item".into();
        item
    }

    /// What the model reads of a message, unless that is nothing.
    pub fn to_message(&self) -> Option<Message> {
        let Body::Message(role, content) = &self.body else { return None };
        let parts = content.iter().filter_map(|part| match part {
            Content::Image(bytes) => Some(Part::Image(bytes.clone().into())),
            _ => Some(Part::Text(part.text().into())).filter(|_| !part.text().is_empty()),
        });
        Some(Message::from_parts(*role, parts)).filter(|message| !message.content.is_empty())
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        let of_part = |part: &Content| match part {
            Content::Image(bytes) => bytes.len(),
            Content::Spoken { words, .. } => size_of_val(&words[..]) + 2 * part.text().len(),
            _ => part.text().len(),
        };
        let own = match &self.body {
            Body::Message(_, content) => {
                size_of_val(&content[..]) + content.iter().map(of_part).sum::<usize>()
            }
            Body::Call(call) => call.id.len() + call.name.len() + call.arguments.len(),
            Body::Output { call_id, output } => call_id.len() + output.len(),
        };
        size_of::<Self>() + self.id.len() + own
    }

    /// Keeps the words of the model's speech that had ended by `end`.
    pub fn truncate(&mut self, content_index: usize, end: Duration) -> Result {
        let part = match &mut self.body {
            Body::Message(_, content) => content.get_mut(content_index),
            _ => None,
        };
        let Some(Content::Spoken { transcript, words, duration }) = part else {
            let reason = "only the audio of an assistant's message can be truncated";
            return Err(ApiError::invalid("content_index", reason));
        };
        // Clients count in whole milliseconds.
        if end > *duration + Duration::from_millis(1) {
            let reason = format!("the audio lasts only {} ms", duration.as_millis());
            return Err(ApiError::invalid("audio_end_ms", reason));
        }
        let heard = heard_bytes(words, end + Duration::from_millis(1));
        transcript.truncate(transcript.floor_char_boundary(heard));
        words.retain(|word| word.bytes.end <= heard);
        *duration = end.min(*duration);
        Ok(())
    }
}

impl Content {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Heard(Some(text)) | Self::Spoken { transcript: text, .. } => {
                text
            }
            Self::Image(_) | Self::Heard(None) => "",
        }
    }

    fn to_json(&self, role: Role) -> Value {
        match self {
            Self::Text(text) if role == Role::Assistant => {
                json!({ "type": "output_text", "text": text })
            }
            Self::Text(text) => json!({ "type": "input_text", "text": text }),
            Self::Image(_) => json!({ "type": "input_image" }),
            Self::Heard(transcript) => json!({ "type": "input_audio", "transcript": transcript }),
            Self::Spoken { transcript, .. } => {
                json!({ "type": "output_audio", "transcript": transcript })
            }
        }
    }
}

fn content(fields: &mut Fields) -> Result<Content> {
    let kind: String = fields.require("type")?;
    match kind.as_str() {
        "input_text" | "output_text" | "text" => fields.require("text").map(Content::Text),
        "input_image" => {
            let reason = "detail is set when the model loads: see --image-tokens";
            fields.only("detail", &[json!("auto"), json!("high")], reason)?;
            let url: String = fields.require("image_url")?;
            media::from_data_url(&fields.path("image_url"), &url).map(Content::Image)
        }
        // A client that restores a conversation sends its items back as it got them.
        "input_audio" | "output_audio" => {
            fields.only("audio", &[], "send audio with input_audio_buffer.append")?;
            fields.require("transcript").map(Content::Text)
        }
        _ => Err(fields.unsupported("type", format!("{kind:?} is not a kind of content"))),
    }
}
