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
    let mut thoughts = String::new();
    let mut parts = match fields.value("content") {
        Some(Value::String(text)) => vec![Part::Text(text)],
        Some(Value::Array(items)) if role == Role::Assistant => {
            let parts =
                fields.read_items("content", items, |it| replayed_part(it, &mut thoughts))?;
            parts.into_iter().flatten().collect()
        }
        Some(Value::Array(items)) => fields.read_items("content", items, part)?,
        None if role == Role::Assistant => Vec::new(),
        _ => return Err(fields.invalid("content", "it must be a string or a list of parts")),
    };
    parts.extend(fields.take("refusal")?.map(Part::Text));

    let mut message = Message::from_parts(role, parts);
    let reasoning = fields.take_any(&["reasoning_content", "reasoning"])?;
    message.reasoning = reasoning.map_or(thoughts, |(_, text)| text);
    message.tool_calls = fields.list("tool_calls", tool_call)?;
    message.tool_call_id = fields.take("tool_call_id")?;
    accept_extras(fields, role).map(|()| message)
}

/// Takes what is left of a message. Apps send replies back as they got them, with whatever their
/// provider or framework added, so those may have any field but one that holds content.
pub fn accept_extras(message: &mut Fields, role: Role) -> Result {
    // Chat templates have no place for a speaker's name.
    message.accept(&["name", "cache_control", "id"]);
    if matches!(role, Role::Assistant | Role::Tool) {
        message.only("function_call", &[], "use tool_calls, which replaced it")?;
        message.only("tool_calls", &[json!([])], "this API has calls among the items or blocks")?;
        for name in ["audio", "images"] {
            message.only(name, &[json!([])], "images and sounds must be parts of the content")?;
        }
        for name in ["prefix", "partial"] {
            message.only(name, &[json!(false)], "use continue_final_message")?;
        }
        message.accept_rest();
    }
    Ok(())
}

/// An image is seen as the model was loaded to see it, which is all that `high` can ask for.
pub fn accept_detail(image: &mut Fields) -> Result {
    if image.peek("detail").is_some_and(|detail| detail == "low") {
        image.accept(&["detail"]);
    }
    let levels = [json!("auto"), json!("high"), json!("original")];
    image.only("detail", &levels, "it is not low, high or auto")
}

/// Frameworks keep another provider's thinking among the parts of a reply.
fn replayed_part(fields: &mut Fields, thoughts: &mut String) -> Result<Option<Part>> {
    let part = match fields.peek("type").and_then(Value::as_str) {
        Some("thinking" | "reasoning" | "redacted_thinking") => {
            fields.value("type");
            let thought = fields.take_any::<String>(&["thinking", "reasoning", "text"])?;
            thoughts.extend(thought.map(|(_, text)| text));
            None
        }
        _ => Some(part(fields)?),
    };
    fields.accept_rest();
    Ok(part)
}

fn part(fields: &mut Fields) -> Result<Part> {
    fields.accept(&["cache_control", "prompt_cache_breakpoint"]);
    let kind: String = fields.require("type")?;
    match kind.as_str() {
        "text" | "refusal" => fields.require(&kind).map(Part::Text),
        "image_url" => {
            let mut image = fields.require_object("image_url")?;
            accept_detail(&mut image)?;
            let bytes = media::from_data_url(&image.path("url"), &image.require::<String>("url")?)?;
            image.finish().map(|()| Part::Image(bytes.into()))
        }
        "input_audio" => {
            let mut audio = fields.require_object("input_audio")?;
            // The library tells a format from its content.
            audio.value("format");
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
    let mut function = tools::function_of(fields)?;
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
    function.accept_rest();
    fields.accept_rest();
    Ok(call)
}
