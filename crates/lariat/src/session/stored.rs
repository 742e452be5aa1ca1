//! The history as version 1 of the file stores it. These types are the format: they stay as they
//! are when the public ones change.

use std::path::Path;

use lariat_core::{AudioSource, Error, ImageSource, Message, Part, Pcm, Result, Role, ToolCall};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub struct StoredChat {
    pub model: String,
    pub messages: Vec<StoredMessage>,
    pub trimmed: usize,
}

#[derive(Serialize, Deserialize)]
pub struct StoredMessage {
    role: StoredRole,
    content: Vec<StoredPart>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    reasoning: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<StoredCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredRole {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredPart {
    Text(String),
    Image(StoredImage),
    Audio(StoredAudio),
}

#[derive(Serialize, Deserialize)]
enum StoredImage {
    Bytes(ByteBuf),
}

#[derive(Serialize, Deserialize)]
enum StoredAudio {
    Bytes(ByteBuf),
    /// The samples are little-endian 32-bit floats.
    Pcm {
        samples: ByteBuf,
        sample_rate: u32,
    },
}

#[derive(Serialize, Deserialize)]
struct StoredCall {
    id: String,
    name: String,
    arguments: String,
}

/// Images and sounds that are given by path are read, so that the saved chat stands alone.
impl TryFrom<Message> for StoredMessage {
    type Error = Error;

    fn try_from(message: Message) -> Result<Self> {
        let Message { role, content, reasoning, tool_calls, tool_call_id, .. } = message;
        let role = match role {
            Role::System => StoredRole::System,
            Role::User => StoredRole::User,
            Role::Assistant => StoredRole::Assistant,
            Role::Tool => StoredRole::Tool,
            other => return Err(no_place_for(other)),
        };
        let call = |ToolCall { id, name, arguments, .. }| StoredCall { id, name, arguments };
        Ok(Self {
            role,
            content: content.into_iter().map(stored_part).collect::<Result<_>>()?,
            reasoning,
            tool_calls: tool_calls.into_iter().map(call).collect(),
            tool_call_id,
        })
    }
}

fn stored_part(part: Part) -> Result<StoredPart> {
    let image = |bytes: Vec<u8>| StoredPart::Image(StoredImage::Bytes(bytes.into()));
    let audio = |bytes: Vec<u8>| StoredPart::Audio(StoredAudio::Bytes(bytes.into()));
    Ok(match part {
        Part::Text(text) => StoredPart::Text(text),
        Part::Image(ImageSource::Bytes(bytes)) => image(bytes),
        Part::Image(ImageSource::File(path)) => image(read(&path)?),
        Part::Audio(AudioSource::Bytes(bytes)) => audio(bytes),
        Part::Audio(AudioSource::File(path)) => audio(read(&path)?),
        Part::Audio(AudioSource::Pcm(Pcm { samples, sample_rate, .. })) => {
            let samples: Vec<_> = samples.into_iter().flat_map(f32::to_le_bytes).collect();
            StoredPart::Audio(StoredAudio::Pcm { samples: samples.into(), sample_rate })
        }
        other => return Err(no_place_for(other)),
    })
}

fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| {
        Error::invalid("messages", format!("{} can no longer be read: {error}", path.display()))
    })
}

fn no_place_for(value: impl std::fmt::Debug) -> Error {
    Error::unsupported(format!("saving {value:?}"), "the file format has no place for it")
}

impl From<StoredMessage> for Message {
    fn from(stored: StoredMessage) -> Self {
        let role = match stored.role {
            StoredRole::System => Role::System,
            StoredRole::User => Role::User,
            StoredRole::Assistant => Role::Assistant,
            StoredRole::Tool => Role::Tool,
        };
        let call = |StoredCall { id, name, arguments }| ToolCall::new(id, name, arguments);
        let mut message = Self::from_parts(role, stored.content.into_iter().map(restored_part));
        message.reasoning = stored.reasoning;
        message.tool_calls = stored.tool_calls.into_iter().map(call).collect();
        message.tool_call_id = stored.tool_call_id;
        message
    }
}

fn restored_part(part: StoredPart) -> Part {
    match part {
        StoredPart::Text(text) => Part::Text(text),
        StoredPart::Image(StoredImage::Bytes(bytes)) => Part::Image(bytes.into_vec().into()),
        StoredPart::Audio(StoredAudio::Bytes(bytes)) => Part::Audio(bytes.into_vec().into()),
        StoredPart::Audio(StoredAudio::Pcm { samples, sample_rate }) => {
            let samples = samples.as_chunks().0.iter().copied().map(f32::from_le_bytes);
            Part::Audio(Pcm::new(samples.collect(), sample_rate).into())
        }
    }
}
