//! Reads the system prompt and the messages of a Messages request.

use lariat::{Message, Part, Role, ToolCall};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::wire::conversation::{self, Conversation};
use crate::wire::{Fields, media, messages};

pub fn read(request: &mut Fields) -> Result<Conversation> {
    let mut conversation = Conversation::default();
    let system = parts(request, "system")?;
    if system.iter().any(|part| *part != Part::Text(String::new())) {
        conversation.push("system", Message::from_parts(Role::System, system));
    }
    let turns = request.list("messages", message)?;
    if turns.is_empty() {
        return Err(request.invalid("messages", "there are none"));
    }
    turns.into_iter().flatten().for_each(|(origin, item)| conversation.push(&origin, item));
    Ok(conversation)
}

/// One message can hold several of ours, since the results of tools are blocks of the user's.
fn message(fields: &mut Fields) -> Result<Vec<(String, Message)>> {
    let role = match fields.require("role")? {
        Role::Tool => return Err(fields.invalid("role", "use a tool_result block of the user's")),
        role => role,
    };
    let origin = fields.place().to_owned();
    let mut items = match fields.value("content") {
        Some(Value::String(text)) => vec![(origin.clone(), Message::new(role, text))],
        Some(Value::Array(blocks)) => {
            fields.read_items("content", blocks, |it| block(it, role, &origin))?
        }
        _ => return Err(fields.invalid("content", "it must be a string or a list of blocks")),
    };
    // Results must follow their calls directly, and a system message is one message, not one a block.
    items.sort_by_key(|(_, item)| item.role != Role::Tool);
    if role == Role::System {
        let parts = items.into_iter().flat_map(|(_, item)| item.content);
        items = vec![(origin, Message::from_parts(role, parts))];
    }
    messages::accept_extras(fields, role).map(|()| items)
}

fn block(fields: &mut Fields, role: Role, origin: &str) -> Result<(String, Message)> {
    let kind: String = fields.require("type")?;
    let item = match (kind.as_str(), role) {
        ("tool_result", Role::User) => {
            return Ok((fields.place().to_owned(), tool_result(fields)?));
        }
        ("tool_use", Role::Assistant) => conversation::call(ToolCall::new(
            fields.require::<String>("id")?,
            fields.require::<String>("name")?,
            Value::Object(fields.take::<Map<_, _>>("input")?.unwrap_or_default()).to_string(),
        )),
        ("thinking", Role::Assistant) => {
            // Ours proves nothing, so it is no news that it has no effect.
            fields.value("signature");
            conversation::thought(fields.require("thinking")?)
        }
        ("redacted_thinking", Role::Assistant) => conversation::thought(String::new()),
        ("tool_result" | "tool_use" | "thinking", _) => {
            return Err(fields.invalid("type", format!("this role's message cannot have a {kind}")));
        }
        _ => Message::from_parts(role, [part(fields, &kind)?]),
    };
    if role == Role::Assistant {
        fields.accept_rest();
    }
    Ok((origin.to_owned(), item))
}

fn tool_result(fields: &mut Fields) -> Result<Message> {
    let mut result = Message::from_parts(Role::Tool, parts(fields, "content")?);
    result.tool_call_id = Some(fields.require("tool_use_id")?);
    // Chat templates have no such flag, so the text has to say it.
    if fields.flag("is_error")? && !result.text().starts_with("Error") {
        result.content.insert(0, Part::Text("Error:".into()));
    }
    fields.accept_rest();
    Ok(result)
}

/// A string, or a list of blocks of text and images.
fn parts(fields: &mut Fields, name: &str) -> Result<Vec<Part>> {
    match fields.value(name) {
        None => Ok(Vec::new()),
        Some(Value::String(text)) => Ok(vec![Part::Text(text)]),
        Some(Value::Array(blocks)) => fields.read_items(name, blocks, |block| {
            let kind: String = block.require("type")?;
            part(block, &kind)
        }),
        Some(_) => Err(fields.invalid(name, "it must be a string or a list of blocks")),
    }
}

fn part(fields: &mut Fields, kind: &str) -> Result<Part> {
    fields.accept(&["cache_control"]);
    match kind {
        "text" => {
            fields.accept(&["citations"]);
            fields.require("text").map(Part::Text)
        }
        "image" => {
            let reason =
                "the server fetches no URL and keeps no files, so send the image as base64";
            let data = source(fields, "base64", reason)?;
            Ok(Part::Image(media::from_base64(&fields.path("source.data"), &data)?.into()))
        }
        "document" => {
            let text = source(fields, "text", "only plain text can be read, and no PDF")?;
            let labels: [Option<String>; 2] = [fields.take("title")?, fields.take("context")?];
            fields.accept(&["citations"]);
            Ok(Part::Text(Vec::from_iter(labels.into_iter().flatten().chain([text])).join("\n")))
        }
        _ => {
            Err(fields.unsupported("type", format!("{kind:?} is not text, an image or a document")))
        }
    }
}

/// The data of a block's source, which must be of this `kind`.
fn source(block: &mut Fields, kind: &str, reason: &str) -> Result<String> {
    let mut source = block.require_object("source")?;
    source.only("type", &[kind.into()], reason)?;
    // The library tells a format from its content.
    source.value("media_type");
    let data = source.require("data")?;
    source.finish().map(|()| data)
}
