//! Writes a message, its events and errors in the shapes of the Messages API.

use lariat::{FinishReason, Reply};
use serde_json::{Value, json};

use crate::error::ApiError;
use crate::wire::blocks::{Block, BlockDialect, Kind};

/// Clients drop a thinking block that has no signature, and the model should see its own thoughts.
const SIGNATURE: &str = "lariat";

pub struct Output {
    id: String,
    model: String,
}

impl Output {
    pub fn new(model: &str) -> Self {
        Self { id: format!("msg_{:032x}", fastrand::u128(..)), model: model.to_owned() }
    }

    fn message(&self, content: Vec<Value>, reply: Option<&Reply>, usage: Value) -> Value {
        json!({
            "id": self.id,
            "type": "message",
            "role": "assistant",
            "model": self.model,
            "content": content,
            "stop_reason": reply.map(stop_reason),
            "stop_sequence": reply.map(|reply| &reply.stop_string),
            "usage": usage,
        })
    }
}

impl BlockDialect for Output {
    const COUNTS_PROMPT: bool = true;

    fn whole(&mut self, blocks: &[Block], reply: &Reply) -> Value {
        let content = blocks.iter().map(|block| content(&block.kind, &block.text, SIGNATURE));
        self.message(content.collect(), Some(reply), usage_of(reply))
    }

    /// What came from the cache is known only at the end, whose counts replace these.
    fn begin(&mut self, prompt_tokens: usize) -> Vec<Value> {
        let message = self.message(Vec::new(), None, usage(prompt_tokens, 0, 0));
        vec![json!({ "type": "message_start", "message": message })]
    }

    fn open(&mut self, index: usize, kind: &Kind) -> Vec<Value> {
        vec![
            json!({ "type": "content_block_start", "index": index, "content_block": content(kind, "", "") }),
        ]
    }

    fn grow(&mut self, index: usize, kind: &Kind, more: &str) -> Vec<Value> {
        vec![match kind {
            Kind::Reasoning => delta(index, "thinking_delta", "thinking", more),
            Kind::Text => delta(index, "text_delta", "text", more),
            Kind::Call { .. } => delta(index, "input_json_delta", "partial_json", more),
        }]
    }

    fn close(&mut self, index: usize, block: &Block) -> Vec<Value> {
        let is_thought = block.kind == Kind::Reasoning;
        let signature = is_thought.then(|| delta(index, "signature_delta", "signature", SIGNATURE));
        signature
            .into_iter()
            .chain([json!({ "type": "content_block_stop", "index": index })])
            .collect()
    }

    fn end(&mut self, _: &[Block], reply: &Reply) -> Vec<Value> {
        let delta =
            json!({ "stop_reason": stop_reason(reply), "stop_sequence": reply.stop_string });
        vec![
            json!({ "type": "message_delta", "delta": delta, "usage": usage_of(reply) }),
            json!({ "type": "message_stop" }),
        ]
    }

    fn fail(&mut self, failure: &ApiError) -> Vec<Value> {
        vec![error(failure)]
    }
}

/// `code` and `param` are not Anthropic's, but its clients pass over them.
pub fn error(error: &ApiError) -> Value {
    let kind = match error.status().as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        413 => "request_too_large",
        429 => "rate_limit_error",
        503 => "overloaded_error",
        504 => "timeout_error",
        500.. => "api_error",
        _ => "invalid_request_error",
    };
    // Coding tools look for these words, and then shorten the conversation.
    let opening = if error.code == "context_length_exceeded" { "prompt is too long: " } else { "" };
    let message = format!("{opening}{}", error.message);
    let mut cause =
        json!({ "type": kind, "message": message, "code": error.code, "param": error.field() });
    // The official tool runner asks for a thread by default, and carries on without one if told this.
    if error.field() == Some("thread") {
        cause["details"] = json!({ "error_code": "thread_unsupported_request" });
    }
    json!({ "type": "error", "error": cause })
}

fn content(kind: &Kind, text: &str, signature: &str) -> Value {
    match kind {
        Kind::Reasoning => json!({ "type": "thinking", "thinking": text, "signature": signature }),
        Kind::Text => json!({ "type": "text", "text": text }),
        Kind::Call { id, name } => {
            // A finished call has been checked, and one that is opening has no text yet.
            let input = serde_json::from_str(text).unwrap_or_else(|_| json!({}));
            json!({ "type": "tool_use", "id": id, "name": name, "input": input })
        }
    }
}

fn delta(index: usize, kind: &str, field: &str, more: &str) -> Value {
    json!({ "type": "content_block_delta", "index": index, "delta": { "type": kind, field: more } })
}

fn stop_reason(reply: &Reply) -> &'static str {
    match reply.finish_reason {
        FinishReason::Stop if reply.stop_string.is_some() => "stop_sequence",
        FinishReason::Stop => "end_turn",
        FinishReason::ToolCalls => "tool_use",
        FinishReason::ContextFull => "model_context_window_exceeded",
        _ => "max_tokens",
    }
}

fn usage_of(Reply { usage: counts, .. }: &Reply) -> Value {
    usage(counts.prompt_tokens, counts.cached_tokens, counts.completion_tokens)
}

/// In this API the input does not include what was read from the cache.
fn usage(prompt: usize, cached: usize, output: usize) -> Value {
    json!({
        "input_tokens": prompt.saturating_sub(cached),
        "cache_read_input_tokens": cached,
        "cache_creation_input_tokens": 0,
        "output_tokens": output,
    })
}
