//! Writes tool calls, whole or in pieces.

use lariat::ToolCallDelta;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

pub fn tool_call(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

/// Streams calls one after the other. OpenAI's clients parse a call as soon as the next begins,
/// while the library may still owe the first its last piece.
#[derive(Default)]
pub struct CallStream {
    /// The unsent text of each call from the current one on.
    unsent: Vec<ToolCallDelta>,
    /// What has been sent of the current call, once it has been named.
    sent: Option<String>,
}

impl CallStream {
    /// The `tool_calls` of a delta, if this piece lets any go.
    pub fn push(&mut self, piece: ToolCallDelta) -> Option<Vec<Value>> {
        match self.unsent.iter_mut().find(|call| call.index == piece.index) {
            Some(call) => call.arguments += &piece.arguments,
            None => self.unsent.push(piece),
        }
        let mut deltas = Vec::new();
        loop {
            deltas.extend(self.send_current());
            let is_whole = |sent: &String| serde_json::from_str::<IgnoredAny>(sent).is_ok();
            if self.unsent.len() == 1 || self.sent.take_if(|sent| is_whole(sent)).is_none() {
                return (!deltas.is_empty()).then_some(deltas);
            }
            self.unsent.remove(0);
        }
    }

    fn send_current(&mut self) -> Option<Value> {
        let call = self.unsent.first_mut()?;
        let arguments = std::mem::take(&mut call.arguments);
        // Clients join the strings of a call's pieces, so only the first may name it.
        let mut delta = match self.sent {
            None => tool_call(&call.id, &call.name, &arguments),
            Some(_) if arguments.is_empty() => return None,
            Some(_) => json!({ "function": { "arguments": arguments } }),
        };
        delta["index"] = call.index.into();
        self.sent.get_or_insert_default().push_str(&arguments);
        Some(delta)
    }
}
