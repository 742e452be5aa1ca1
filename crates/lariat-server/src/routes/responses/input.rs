//! Reads the `input` of a Responses request. Each item becomes a message of its own.

use std::collections::HashSet;

use lariat::{Message, Part, Role, ToolCall};
use serde_json::{Map, Value};

use super::output::owner_of;
use super::store::{Store, not_found};
use crate::error::Result;
use crate::wire::{Fields, conversation, media, messages};

/// Each with its place in the request.
pub fn read(request: &mut Fields, store: &Store) -> Result<Vec<(String, Message)>> {
    let items = match request.value("input") {
        None => return Ok(Vec::new()),
        Some(Value::String(text)) => return Ok(vec![("input".into(), Message::user(text))]),
        Some(Value::Array(items)) => items,
        Some(_) => return Err(request.invalid("input", "it must be a string or a list of items")),
    };
    let mut referred = HashSet::new();
    let items = request.read_items("input", items, |fields| {
        let kind = fields.take::<String>("type")?;
        let implied =
            if fields.has("role") || !fields.has("id") { "message" } else { "item_reference" };
        let message = match kind.as_deref().unwrap_or(implied) {
            "item_reference" => reference(fields, store, &mut referred)?,
            kind => item(fields, kind)?,
        };
        Ok(message.map(|message| (fields.place().to_owned(), message)))
    });
    Ok(items?.into_iter().flatten().collect())
}

/// A call that a limit cut short was never made, so it gives no message.
fn item(fields: &mut Fields, kind: &str) -> Result<Option<Message>> {
    // An item has these as it was given out, and they say nothing that its content does not.
    let (_, status) = (fields.value("id"), fields.value("status"));
    let message = match kind {
        "message" => {
            let role = match fields.require("role")? {
                Role::Tool => return Err(fields.invalid("role", "use a function_call_output")),
                role => role,
            };
            let message = Message::from_parts(role, parts(fields, "content")?);
            return messages::accept_extras(fields, role).map(|()| Some(message));
        }
        "function_call" if status.is_some_and(|status| status == "incomplete") => None,
        "function_call" => Some(conversation::call(call(fields)?)),
        "function_call_output" => {
            let mut result = Message::from_parts(Role::Tool, parts(fields, "output")?);
            result.tool_call_id = Some(fields.require("call_id")?);
            Some(result)
        }
        "reasoning" => {
            let text = |part: &mut Fields| {
                part.value("type");
                part.require::<String>("text")
            };
            let (content, summary) = (fields.list("content", text)?, fields.list("summary", text)?);
            Some(conversation::thought(
                if content.is_empty() { summary } else { content }.join("\n"),
            ))
        }
        _ => {
            let known = "a message, reasoning, a function call, its output or an item_reference";
            return Err(fields.unsupported("type", format!("{kind:?} is not {known}")));
        }
    };
    fields.accept_rest();
    Ok(message)
}

fn call(fields: &mut Fields) -> Result<ToolCall> {
    let call = ToolCall::new(
        fields.require::<String>("call_id")?,
        fields.require::<String>("name")?,
        fields.take::<String>("arguments")?.unwrap_or_default(),
    );
    let parsed = serde_json::from_str::<Map<_, _>>(call.arguments_json());
    parsed.map(|_| call).map_err(|error| fields.invalid("arguments", error))
}

fn reference(
    fields: &mut Fields,
    store: &Store,
    referred: &mut HashSet<(String, usize)>,
) -> Result<Option<Message>> {
    let id: String = fields.require("id")?;
    let missing = || not_found(&fields.path("id"), &id);
    let (response, index) = owner_of(&id).ok_or_else(missing)?;
    let stored = store.get(&response).ok_or_else(missing)?;
    // Each is copied, so repeats could multiply the request's size.
    if !referred.insert((response, index)) {
        return Err(fields.invalid("id", "the input already has this item"));
    }
    stored.output.get(index).cloned().ok_or_else(missing)
}

fn parts(fields: &mut Fields, name: &str) -> Result<Vec<Part>> {
    match fields.value(name) {
        Some(Value::String(text)) => Ok(vec![Part::Text(text)]),
        Some(Value::Array(parts)) => fields.read_items(name, parts, part),
        _ => Err(fields.invalid(name, "it must be a string or a list of parts")),
    }
}

fn part(fields: &mut Fields) -> Result<Part> {
    fields.accept(&["cache_control", "prompt_cache_breakpoint"]);
    let kind: String = fields.require("type")?;
    match kind.as_str() {
        "input_text" => fields.require("text").map(Part::Text),
        "output_text" | "text" | "refusal" => {
            let text = fields.require(if kind == "refusal" { "refusal" } else { "text" })?;
            fields.accept_rest();
            Ok(Part::Text(text))
        }
        "input_image" => {
            fields.only("file_id", &[], "the server keeps no files, so send a data: URL")?;
            messages::accept_detail(fields)?;
            let url: String = fields.require("image_url")?;
            Ok(Part::Image(media::from_data_url(&fields.path("image_url"), &url)?.into()))
        }
        _ => Err(fields.unsupported("type", format!("{kind:?} is not text or an image"))),
    }
}
