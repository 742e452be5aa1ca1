//! Messages and tools in the JSON that templates read, with users' text escaped.

use std::collections::HashMap;

use lariat_core::{Message, Part, Tool, ToolCall};
use serde_json::{Value, json};

use super::tool_schema;
use crate::control_escape::{ControlSpellings, MEDIA_MARK};

pub fn messages(messages: &[Message], controls: &ControlSpellings) -> Value {
    let mut called = HashMap::new();
    let mut written = Vec::new();
    for message in messages {
        let mut object =
            json!({ "role": message.role, "content": content(&message.content, controls) });
        if !message.reasoning.is_empty() {
            object["reasoning_content"] = controls.escape(&message.reasoning).into();
        }
        if !message.tool_calls.is_empty() {
            object["tool_calls"] =
                message.tool_calls.iter().map(|made| call(made, controls)).collect();
            called.extend(message.tool_calls.iter().map(|call| (&call.id, &call.name)));
        }
        if let Some(id) = &message.tool_call_id {
            object["tool_call_id"] = controls.escape(&short_id(id)).into();
            object["name"] =
                controls.escape(called.get(id).map_or("", |name| name.as_str())).into();
        }
        written.push(object);
    }
    written.into()
}

pub fn tool(tool: &Tool) -> Value {
    let parameters = tool_schema::readable(&tool.parameters);
    let function =
        json!({ "name": tool.name, "description": tool.description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}

/// Neighbouring text parts are escaped as one, since a spelling could lie across them.
fn content(parts: &[Part], controls: &ControlSpellings) -> String {
    let mut stretches = vec![String::new()];
    for part in parts {
        match (part, stretches.last_mut()) {
            (Part::Text(text), Some(last)) => last.push_str(text),
            _ => stretches.push(String::new()),
        }
    }
    stretches.iter().map(|stretch| controls.escape(stretch)).collect::<Vec<_>>().join(MEDIA_MARK)
}

fn call(call: &ToolCall, controls: &ControlSpellings) -> Value {
    // JSON escapes can hide a spelling, so it is the values that are searched. Otherwise the
    // model's own spacing is kept, which is what the cache holds.
    let values: Value = call.parse().unwrap_or_default();
    let escaped = controls.escape_json(values.clone());
    let arguments = if escaped == values { call.arguments.clone() } else { escaped.to_string() };
    json!({ "type": "function", "id": short_id(&call.id), "function": { "name": controls.escape(&call.name), "arguments": arguments } })
}

/// Mistral's templates refuse any id but nine letters and digits, and clients bring their own.
fn short_id(id: &str) -> String {
    let is_short = id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric());
    if is_short { id.to_owned() } else { format!("c{:08x}", crc32fast::hash(id.as_bytes())) }
}
