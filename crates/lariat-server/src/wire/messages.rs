//! Reads a conversation.

use lariat::{Message, Part, Role, ToolCall};
use serde_json::{Value, json};

use super::{Fields, media, tools};
use crate::error::Result;

pub fn read(request: &mut Fields) -> Result<Vec<Message>> {
    request.list("messages", message)
}

/// vLLM's two switches. A reply starts a new turn or continues the last, never both or neither.
pub fn continues_final(request: &mut Fields) -> Result<bool> {
    const NEW_TURN: &str = "add_generation_prompt";
    let continues = request.flag("continue_final_message")?;
    match request.take(NEW_TURN)? {
        Some(true) if continues => {
            Err(request.invalid(NEW_TURN, "it contradicts continue_final_message"))
        }
        Some(false) if !continues => {
            Err(request.unsupported(NEW_TURN, "it can be false only with continue_final_message"))
        }
        _ => Ok(continues),
    }
}

fn message(fields: &mut Fields) -> Result<Message> {
    let name: String = fields.require("role")?;
    let role: Role = name.parse().map_err(|_| {
        fields
            .invalid("role", format!("{name:?} is not system, developer, user, assistant or tool"))
    })?;
    let mut parts = match fields.value("content") {
        Some(Value::String(text)) => vec![Part::Text(text)],
        Some(Value::Array(items)) => fields.read_items("content", items, part)?,
        None if role == Role::Assistant => Vec::new(),
        _ => return Err(fields.invalid("content", "it must be a string or a list of parts")),
    };
    parts.extend(fields.take("refusal")?.map(Part::Text));

    let mut message = Message::from_parts(role, parts);
    let reasoning = fields.take_any(&["reasoning_content", "reasoning"])?;
    message.reasoning = reasoning.map(|(_, text)| text).unwrap_or_default();
    message.tool_calls = fields.list("tool_calls", tool_call)?;
    message.tool_call_id = fields.take("tool_call_id")?;
    // OpenAI's clients add these to a reply, which apps then send back as it is.
    fields.accept(&["annotations", "parsed"]);
    if role == Role::Tool {
        // The call that it answers already names the tool.
        fields.accept(&["name"]);
    }
    fields.only("name", &[json!("")], "chat templates have no place for a speaker's name")?;
    Ok(message)
}

fn part(fields: &mut Fields) -> Result<Part> {
    fields.accept(&["cache_control", "prompt_cache_breakpoint"]);
    let kind: String = fields.require("type")?;
    match kind.as_str() {
        "text" | "refusal" => fields.require(&kind).map(Part::Text),
        "image_url" => {
            let mut image = fields.require_object("image_url")?;
            let reason = "detail is set when the model loads: see --image-tokens";
            image.only("detail", &[json!("auto"), json!("high")], reason)?;
            let bytes = media::from_data_url(&image.path("url"), &image.require::<String>("url")?)?;
            image.finish().map(|()| Part::Image(bytes.into()))
        }
        "input_audio" => {
            let mut audio = fields.require_object("input_audio")?;
            audio.accept(&["format"]);
            let data: String = audio.require("data")?;
            // Base64 has no colon, so anything with one is meant as a URL.
            let decode = if data.contains(':') { media::from_data_url } else { media::from_base64 };
            let bytes = decode(&audio.path("data"), &data)?;
            audio.finish().map(|()| Part::Audio(bytes.into()))
        }
        _ => {
            Err(fields
                .unsupported("type", format!("{kind:?} is not text, image_url or input_audio")))
        }
    }
}

fn tool_call(fields: &mut Fields) -> Result<ToolCall> {
    fields.accept(&["index"]);
    let mut function = tools::function_of(fields)?;
    function.accept(&["parsed_arguments"]);
    // Clients leave out the arguments of a call that has none, and some send them parsed.
    let arguments = match function.value("arguments") {
        Some(Value::String(text)) => text,
        parsed => parsed.unwrap_or_default().to_string(),
    };
    let call = ToolCall::new(
        fields.require::<String>("id")?,
        function.require::<String>("name")?,
        arguments,
    );
    function.finish().map(|()| call)
}
