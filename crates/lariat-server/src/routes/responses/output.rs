//! Writes a response and its events, and stores it.

use std::sync::Arc;

use lariat::{Message, Reply, ToolCall};
use serde_json::{Value, json};

use super::store::{Store, Stored};
use crate::error::{ApiError, Result};
use crate::wire::blocks::{Block, BlockDialect, Kind, is_cut};
use crate::wire::{conversation, unix_time};

pub struct Output {
    /// What the ids of the response and of its items share.
    key: String,
    /// The response as it is before any output.
    empty: Value,
    /// Clients that ask for a summary show only that, so they get the thinking as one.
    has_summary: bool,
    sequence: u64,
    to_store: Option<(Stored, Arc<Store>)>,
}

/// The id of the response that an item is from, and its index there.
pub fn owner_of(item_id: &str) -> Option<(String, usize)> {
    let (key, index) = item_id.split_once('_')?.1.split_once('_')?;
    Some((format!("resp_{key}"), index.parse().ok()?))
}

impl Output {
    pub fn new(
        model: &str,
        echo: Value,
        to_store: Option<Stored>,
        store: &Arc<Store>,
    ) -> Result<Self> {
        // Whoever has an id can read its conversation, so it must not follow from earlier ones.
        let mut random = [0; 16];
        getrandom::fill(&mut random).map_err(lariat::Error::inference)?;
        let key = format!("{:032x}", u128::from_le_bytes(random));
        let mut empty = json!({
            "id": format!("resp_{key}"),
            "object": "response",
            "created_at": unix_time(),
            "model": model,
            "status": "in_progress",
            "error": null,
            "incomplete_details": null,
            "output": [],
            "usage": null,
        });
        let has_summary =
            ["summary", "generate_summary"].iter().any(|it| echo["reasoning"][it].is_string());
        merge(&mut empty, echo);
        let to_store = to_store.map(|stored| (stored, Arc::clone(store)));
        Ok(Self { key, empty, has_summary, sequence: 0, to_store })
    }

    fn event(&mut self, kind: &str, fields: Value) -> Value {
        let mut event = json!({ "type": kind, "sequence_number": self.sequence });
        self.sequence += 1;
        merge(&mut event, fields);
        event
    }

    /// An event about the inside of an item.
    fn inner_event(&mut self, name: &str, index: usize, kind: &Kind, mut fields: Value) -> Value {
        merge(&mut fields, json!({ "item_id": self.item_id(index, kind), "output_index": index }));
        match kind {
            Kind::Call { .. } => {}
            Kind::Reasoning if self.has_summary => fields["summary_index"] = 0.into(),
            _ => fields["content_index"] = 0.into(),
        }
        if name.starts_with("output_text") {
            fields["logprobs"] = json!([]);
        }
        self.event(&format!("response.{name}"), fields)
    }

    /// What the events of a block's part, if it has one, and of its text are called.
    fn event_names(&self, kind: &Kind) -> (Option<&'static str>, &'static str) {
        match kind {
            Kind::Reasoning if self.has_summary => {
                (Some("reasoning_summary_part"), "reasoning_summary_text")
            }
            Kind::Reasoning => (Some("content_part"), "reasoning_text"),
            Kind::Text => (Some("content_part"), "output_text"),
            Kind::Call { .. } => (None, "function_call_arguments"),
        }
    }

    fn item_id(&self, index: usize, kind: &Kind) -> String {
        let prefix = match kind {
            Kind::Reasoning => "rs",
            Kind::Text => "msg",
            Kind::Call { .. } => "fc",
        };
        format!("{prefix}_{}_{index}", self.key)
    }

    fn part(&self, kind: &Kind, text: &str) -> Value {
        match kind {
            Kind::Reasoning if self.has_summary => json!({ "type": "summary_text", "text": text }),
            Kind::Reasoning => json!({ "type": "reasoning_text", "text": text }),
            _ => json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] }),
        }
    }

    /// `finished` is absent for an item that has just opened.
    fn item(&self, index: usize, kind: &Kind, finished: Option<&Block>) -> Value {
        let parts = || Vec::from_iter(finished.map(|block| self.part(kind, &block.text)));
        let mut item = match kind {
            Kind::Reasoning if self.has_summary => {
                json!({ "type": "reasoning", "summary": parts() })
            }
            Kind::Reasoning => json!({ "type": "reasoning", "summary": [], "content": parts() }),
            Kind::Text => json!({ "type": "message", "role": "assistant", "content": parts() }),
            Kind::Call { id, name } => {
                let arguments = finished.map_or("", |block| &block.text);
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments })
            }
        };
        let status = finished.map_or("in_progress", |block| status(block.is_cut));
        merge(&mut item, json!({ "id": self.item_id(index, kind), "status": status }));
        item
    }
}

impl BlockDialect for Output {
    fn whole(&mut self, blocks: &[Block], reply: &Reply) -> Value {
        let items =
            blocks.iter().enumerate().map(|(index, it)| self.item(index, &it.kind, Some(it)));
        let (usage, mut response) = (reply.usage, self.empty.clone());
        let outcome = json!({
            "status": status(is_cut(reply)),
            "incomplete_details": is_cut(reply).then(|| json!({ "reason": "max_output_tokens" })),
            "output": items.collect::<Value>(),
            "usage": {
                "input_tokens": usage.prompt_tokens,
                "input_tokens_details": { "cached_tokens": usage.cached_tokens, "cache_write_tokens": 0 },
                "output_tokens": usage.completion_tokens,
                "output_tokens_details": { "reasoning_tokens": usage.reasoning_tokens },
                "total_tokens": usage.prompt_tokens + usage.completion_tokens,
            },
        });
        merge(&mut response, outcome);
        if reply.trimmed_messages > 0 {
            response["trimmed_messages"] = reply.trimmed_messages.into();
        }
        if let Some((stored, store)) = self.to_store.take() {
            let (output, json) = (blocks.iter().map(to_message).collect(), response.to_string());
            store.insert(&format!("resp_{}", self.key), Stored { output, json, ..stored });
        }
        response
    }

    fn begin(&mut self, _: usize) -> Vec<Value> {
        let fields = json!({ "response": self.empty });
        vec![
            self.event("response.created", fields.clone()),
            self.event("response.in_progress", fields),
        ]
    }

    fn open(&mut self, index: usize, kind: &Kind) -> Vec<Value> {
        let fields = json!({ "output_index": index, "item": self.item(index, kind, None) });
        let mut events = vec![self.event("response.output_item.added", fields)];
        if let (Some(name), _) = self.event_names(kind) {
            let fields = json!({ "part": self.part(kind, "") });
            events.push(self.inner_event(&format!("{name}.added"), index, kind, fields));
        }
        events
    }

    fn grow(&mut self, index: usize, kind: &Kind, more: &str) -> Vec<Value> {
        let name = format!("{}.delta", self.event_names(kind).1);
        vec![self.inner_event(&name, index, kind, json!({ "delta": more }))]
    }

    fn close(&mut self, index: usize, block @ Block { kind, text, .. }: &Block) -> Vec<Value> {
        let (part_name, text_name) = self.event_names(kind);
        let fields = match kind {
            Kind::Call { name, .. } => json!({ "name": name, "arguments": text }),
            _ => json!({ "text": text }),
        };
        let mut events = vec![self.inner_event(&format!("{text_name}.done"), index, kind, fields)];
        if let Some(name) = part_name {
            let fields = json!({ "part": self.part(kind, text) });
            events.push(self.inner_event(&format!("{name}.done"), index, kind, fields));
        }
        let fields = json!({ "output_index": index, "item": self.item(index, kind, Some(block)) });
        events.push(self.event("response.output_item.done", fields));
        events
    }

    fn end(&mut self, blocks: &[Block], reply: &Reply) -> Vec<Value> {
        let fields = json!({ "response": self.whole(blocks, reply) });
        vec![self.event(&format!("response.{}", status(is_cut(reply))), fields)]
    }

    fn fail(&mut self, error: &ApiError) -> Vec<Value> {
        // The documented event is flat, but OpenAI's clients raise only on one that has an `error`.
        let mut fields = error.to_json();
        merge(
            &mut fields,
            json!({ "code": error.code, "message": error.message, "param": error.field() }),
        );
        let mut response = self.empty.clone();
        let cause = json!({ "code": "server_error", "message": error.message });
        merge(&mut response, json!({ "status": "failed", "error": cause }));
        vec![
            self.event("error", fields),
            self.event("response.failed", json!({ "response": response })),
        ]
    }
}

fn status(is_cut: bool) -> &'static str {
    if is_cut { "incomplete" } else { "completed" }
}

fn to_message(Block { kind, text, is_cut }: &Block) -> Option<Message> {
    match kind {
        Kind::Reasoning => Some(conversation::thought(text.clone())),
        Kind::Text => Some(Message::assistant(text)),
        Kind::Call { id, name } => {
            (!is_cut).then(|| conversation::call(ToolCall::new(id, name, text)))
        }
    }
}

fn merge(object: &mut Value, more: Value) {
    if let (Value::Object(object), Value::Object(more)) = (object, more) {
        object.extend(more);
    }
}
