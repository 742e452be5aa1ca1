//! Writes tool calls, whole or in pieces.

use lariat::ToolCallDelta;
use serde_json::{Value, json};

pub fn tool_call(id: &str, name: &str, arguments: &str) -> Value {
    json!({ "id": id, "type": "function", "function": { "name": name, "arguments": arguments } })
}

/// Counts the calls that a stream has begun.
#[derive(Default)]
pub struct CallStream(usize);

impl CallStream {
    /// A piece as an item of a delta's `tool_calls`.
    pub fn push(&mut self, piece: &ToolCallDelta) -> Value {
        // Clients join the strings of a call's pieces, so only the first may name it.
        let mut delta = match std::mem::replace(&mut self.0, piece.index + 1) == piece.index {
            true => tool_call(&piece.id, &piece.name, &piece.arguments),
            false => json!({ "function": { "arguments": piece.arguments } }),
        };
        delta["index"] = piece.index.into();
        delta
    }
}
