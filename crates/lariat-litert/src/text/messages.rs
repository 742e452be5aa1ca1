//! Messages and tools in the JSON that the runtime hands to a chat template.

use lariat_core::{Error, Message, Result, Role, Tool};
use serde_json::{Value, json};

/// A template that adds nothing, for raw completion.
pub const VERBATIM: &str = "{% for m in messages %}{% if m.content is string %}{{ m.content }}\
    {% else %}{% for p in m.content %}{{ p.text }}{% endfor %}{% endif %}{% endfor %}";

/// `messages[from..]`. The earlier ones hold the calls that a tool's result may answer.
pub fn to_json(messages: &[Message], from: usize) -> Result<Value> {
    let mut open_calls: &[_] = &[];
    let mut list = Vec::new();
    for (index, message) in messages.iter().enumerate() {
        if message.role != Role::Tool {
            open_calls = &message.tool_calls;
        }
        if index < from {
            continue;
        }
        let text = message.text();
        let mut json =
            json!({ "role": message.role, "content": [{ "type": "text", "text": text }] });
        if let Some(id) = &message.tool_call_id {
            let name = open_calls.iter().find(|call| call.id == *id).map(|call| &call.name);
            json["tool_call_id"] = json!(id);
            // Google's templates read `response`, and those written for plain parts read `text`.
            json["content"] =
                json!([{ "type": "tool_response", "name": name, "response": text, "text": text }]);
        }
        if !message.reasoning.is_empty() {
            json["reasoning_content"] = json!(message.reasoning);
        }
        if !message.tool_calls.is_empty() {
            let calls = message.tool_calls.iter().map(|call| {
                let function = json!({ "name": call.name, "arguments": call.parse::<Value>()? });
                Ok::<_, Error>(json!({ "id": call.id, "type": "function", "function": function }))
            });
            json["tool_calls"] = calls.collect::<Result<_>>()?;
        }
        list.push(json);
    }
    Ok(list.into())
}

pub fn tool_to_json(Tool { name, description, parameters, .. }: &Tool) -> Value {
    let function = json!({ "name": name, "description": description, "parameters": parameters });
    json!({ "type": "function", "function": function })
}
