//! The messages of a chat request.

use std::fmt;

use lariat::{Message, Part, Result, Role, ToolCall};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::media::{Buffers, Media};

/// One message of a conversation.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "InputMessage")]
pub struct WireMessage {
    /// Who it is from.
    role: Role,
    /// What it says.
    #[serde(deserialize_with = "text_or_parts")]
    #[schemars(schema_with = "content_schema")]
    content: Vec<WirePart>,
    /// What the assistant thought first.
    #[serde(default)]
    reasoning: String,
    /// The calls that the assistant made.
    #[serde(default)]
    tool_calls: Vec<ToolCall>,
    /// The call that a tool's message answers.
    tool_call_id: Option<String>,
}

/// One piece of a message's content.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "InputPart")]
enum WirePart {
    Text(String),
    Image(Media),
    Audio(Media),
}

fn content_schema(generator: &mut SchemaGenerator) -> Schema {
    json_schema!({ "anyOf": [{ "type": "string" }, generator.subschema_for::<Vec<WirePart>>()] })
}

pub fn resolve(messages: Vec<WireMessage>, buffers: &mut Buffers) -> Result<Vec<Message>> {
    let resolve_one = |(index, wire): (usize, WireMessage)| {
        let parts = wire.content.into_iter().enumerate().map(|(place, part)| {
            let field = format!("messages[{index}].content[{place}]");
            match part {
                WirePart::Text(text) => Ok(Part::Text(text)),
                WirePart::Image(media) => buffers.image(&field, media).map(Part::Image),
                WirePart::Audio(media) => buffers.audio(&field, media).map(Part::Audio),
            }
        });
        let mut message = Message::from_parts(wire.role, parts.collect::<Result<Vec<_>>>()?);
        (message.reasoning, message.tool_calls, message.tool_call_id) =
            (wire.reasoning, wire.tool_calls, wire.tool_call_id);
        Ok(message)
    };
    messages.into_iter().enumerate().map(resolve_one).collect()
}

/// An untagged enum would read the same, but could not say which part is wrong.
fn text_or_parts<'de, D: Deserializer<'de>>(from: D) -> Parts<D::Error> {
    from.deserialize_any(Content)
}

type Parts<E> = std::result::Result<Vec<WirePart>, E>;

struct Content;

impl<'de> Visitor<'de> for Content {
    type Value = Vec<WirePart>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a list of parts")
    }

    fn visit_str<E>(self, text: &str) -> Parts<E> {
        Ok(vec![WirePart::Text(text.to_owned())])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, parts: A) -> Parts<A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(parts))
    }
}
