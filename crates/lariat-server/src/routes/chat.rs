//! `/v1/chat/completions`.

use std::sync::Arc;

use axum::extract::State;
use axum::response::Response;
use lariat::{Event, Feature, Logprob, Reply};
use serde::Serialize;
use serde_json::{Value, json};

use crate::app::App;
use crate::error::Result;
use crate::wire::calls::{CallStream, tool_call};
use crate::wire::logprobs::by_token;
use crate::wire::options::TextRequest;
use crate::wire::reply::{Dialect, respond};
use crate::wire::{Body, messages, tools};
use crate::work::Work;

pub async fn create(State(app): State<Arc<App>>, Body(mut fields): Body) -> Result<Response> {
    let model = app.choose(&mut fields, Feature::Chat).await?;
    let messages = messages::read(&mut fields)?;
    if messages.is_empty() {
        return Err(fields.invalid("messages", "there are none"));
    }
    let mut request = TextRequest::read(&mut fields)?;
    request.read_reasoning(&mut fields)?;
    tools::read(&mut fields, &mut request.options, &mut request.names)?;
    request.options.trim = fields.flag("trim")?;
    request.options.continue_final_message = messages::continues_final(&mut fields)?;
    request.options.logprobs = match (fields.flag("logprobs")?, fields.take("top_logprobs")?) {
        (true, top) => Some(top.unwrap_or(0)),
        (false, None | Some(0)) => None,
        (false, Some(_)) => {
            return Err(fields.invalid("top_logprobs", "it needs logprobs to be true"));
        }
    };
    let has_top = request.options.logprobs > Some(0);
    request.names.add(Feature::Logprobs, if has_top { "top_logprobs" } else { "logprobs" });
    request.names.add_conversation("messages");
    fields.only(
        "modalities",
        &[json!(["text"])],
        "replies are text; /v1/audio/speech reads them aloud",
    )?;
    // A predicted output only affects speed, and verbosity is a hint that no local model takes.
    fields.accept(&["prediction", "verbosity"]);
    fields.finish()?;
    request.validate()?;

    let work = Work::start_all(model, request.names.clone(), request.choices, |engine| {
        engine.chat_choices(messages, &request.options, request.choices)
    });
    let work = work.await?;
    let choice = || Choice {
        logprobs: request.options.logprobs.map(|_| Vec::new()),
        calls: CallStream::default(),
    };
    respond(
        &app,
        model,
        &request,
        work,
        std::iter::repeat_with(choice).take(request.choices).collect(),
    )
    .await
}

struct Choice {
    /// If they are wanted: those that are waiting for the text of their tokens.
    logprobs: Option<Vec<Logprob>>,
    calls: CallStream,
}

impl Choice {
    fn delta(&mut self, delta: Value) -> Value {
        let waiting =
            self.logprobs.as_mut().map(std::mem::take).filter(|waiting| !waiting.is_empty());
        json!({ "delta": delta, "logprobs": waiting.as_deref().map(by_token) })
    }
}

impl Dialect for Choice {
    const ID_PREFIX: &str = "chatcmpl";
    const OBJECT: &str = "chat.completion";
    const CHUNK_OBJECT: &str = "chat.completion.chunk";

    fn whole(&self, reply: &Reply) -> Value {
        let only_calls = reply.text.is_empty() && !reply.tool_calls.is_empty();
        let mut message = json!({ "role": "assistant", "content": (!only_calls).then_some(&reply.text), "refusal": null });
        if !reply.reasoning.is_empty() {
            message["reasoning_content"] = json!(reply.reasoning);
        }
        if !reply.tool_calls.is_empty() {
            let calls = reply
                .tool_calls
                .iter()
                .map(|call| tool_call(&call.id, &call.name, &call.arguments));
            message["tool_calls"] = calls.collect();
        }
        let mut choice = json!({ "message": message });
        if reply.trimmed_messages > 0 {
            choice["trimmed_messages"] = reply.trimmed_messages.into();
        }
        choice
    }

    fn whole_logprobs(&self, reply: &Reply) -> Option<impl Serialize> {
        self.logprobs.as_ref().map(|_| by_token(&reply.logprobs))
    }

    fn opening(&mut self) -> Option<Value> {
        Some(self.delta(json!({ "role": "assistant", "content": "" })))
    }

    fn piece(&mut self, event: Event) -> Option<Value> {
        let delta = match event {
            Event::Text(text) => json!({ "content": text }),
            Event::Reasoning(text) => json!({ "reasoning_content": text }),
            Event::ToolCall(piece) => json!({ "tool_calls": [self.calls.push(&piece)] }),
            Event::Trimmed(count) => {
                return Some(json!({ "delta": {}, "trimmed_messages": count }));
            }
            Event::Logprob(logprob) => {
                self.logprobs.as_mut()?.push(logprob);
                return None;
            }
            _ => return None,
        };
        Some(self.delta(delta))
    }

    fn closing(&mut self) -> Value {
        self.delta(json!({}))
    }
}
