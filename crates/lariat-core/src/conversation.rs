//! Checks a conversation before any model sees it.

use serde_json::Value;

use crate::limits::{at_most, json_size};
use crate::{AudioSource, Error, MAX_TEXT_BYTES, Message, Part, Result, Role};

const MAX_MESSAGES: usize = 10_000;
const MAX_MEDIA_PARTS: usize = 256;

pub(crate) fn validate(messages: &[Message]) -> Result<()> {
    if messages.is_empty() {
        return Err(Error::invalid("messages", "there are none"));
    }
    at_most("messages", messages.len(), MAX_MESSAGES, "messages")?;
    at_most("messages", messages.iter().map(text_bytes).sum(), MAX_TEXT_BYTES, "bytes")?;
    let media: Vec<_> =
        messages.iter().flat_map(|message| &message.content).filter_map(media_bytes).collect();
    at_most("messages", media.len(), MAX_MEDIA_PARTS, "images and sounds")?;
    at_most("messages", media.iter().sum(), AudioSource::MAX_BYTES, "bytes of images and sounds")?;

    let mut open_calls: &[_] = &[];
    for (index, message) in messages.iter().enumerate() {
        let field = |name: &str| format!("messages[{index}].{name}");
        for (at, part) in message.content.iter().enumerate() {
            let checked = match part {
                Part::Text(_) => Ok(()),
                Part::Image(image) => image.validate(),
                Part::Audio(audio) => audio.validate(),
            };
            checked.map_err(|error| error.in_field(field(&format!("content[{at}]"))))?;
        }
        if message.role != Role::Assistant
            && !(message.tool_calls.is_empty() && message.reasoning.is_empty())
        {
            return Err(Error::invalid(
                field("role"),
                "only the assistant reasons and calls tools",
            ));
        }
        for (at, call) in message.tool_calls.iter().enumerate() {
            let field = field(&format!("tool_calls[{at}].arguments"));
            let arguments = serde_json::from_str(call.arguments_json())
                .map_err(|error| Error::invalid(&field, error))?;
            json_size(&field, &Value::Object(arguments))?;
        }
        match (message.role, &message.tool_call_id) {
            (Role::Tool, Some(id))
                if open_calls.iter().any(|call: &crate::ToolCall| call.id == *id) => {}
            (Role::Tool, _) => {
                return Err(Error::invalid(
                    field("tool_call_id"),
                    "it must name a call of the reply before it",
                ));
            }
            (_, Some(_)) => {
                return Err(Error::invalid(field("tool_call_id"), "only a tool's result has one"));
            }
            (Role::System, None) => {}
            (_, None) => open_calls = &message.tool_calls,
        }
    }
    Ok(())
}

pub(crate) fn text_bytes(message: &Message) -> usize {
    let calls = message
        .tool_calls
        .iter()
        .map(|call| call.id.len() + call.name.len() + call.arguments.len());
    message.text().len() + message.reasoning.len() + calls.sum::<usize>()
}

fn media_bytes(part: &Part) -> Option<usize> {
    match part {
        Part::Text(_) => None,
        Part::Image(crate::ImageSource::Bytes(bytes)) | Part::Audio(AudioSource::Bytes(bytes)) => {
            Some(bytes.len())
        }
        Part::Audio(AudioSource::Pcm(pcm)) => Some(size_of_val(pcm.samples.as_slice())),
        _ => Some(0),
    }
}
