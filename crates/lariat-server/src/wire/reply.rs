//! Writes replies, whole or streamed. A [`Dialect`] supplies what differs between the two routes.

use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use futures_util::TryStreamExt;
use lariat::{Event, FinishReason, Reply, Timings, Usage};
use serde::Serialize;
use serde_json::{Value, json};

use super::options::TextRequest;
use super::whole_reply::WholeReply;
use super::{DONE, event_stream, unix_time};
use crate::app::App;
use crate::error::Result;
use crate::model::Model;
use crate::record::Record;
use crate::work::{Step, Work, begun};

/// The shape of one choice, without its index and finish reason. A stream has a value of this
/// type for each choice.
pub trait Dialect: Send + 'static {
    const ID_PREFIX: &str;
    const OBJECT: &str;
    const CHUNK_OBJECT: &str;

    /// All of a finished choice but its log probabilities.
    fn whole(&self, reply: &Reply) -> Value;

    /// Those, if they are wanted. As a `Value` they would take twenty times their text.
    fn whole_logprobs(&self, reply: &Reply) -> Option<impl Serialize>;

    /// What a stream starts with.
    fn opening(&mut self) -> Option<Value>;

    fn piece(&mut self, event: Event) -> Option<Value>;

    /// What carries the finish reason.
    fn closing(&mut self) -> Value;
}

#[derive(Serialize)]
struct WholeChoice<L> {
    #[serde(flatten)]
    rest: Value,
    logprobs: Option<L>,
}

/// Answers with one choice for each task of `work`.
pub async fn respond<D: Dialect>(
    app: &App,
    model: &Arc<Model>,
    request: &TextRequest,
    mut work: Work<Reply>,
    mut choices: Vec<D>,
) -> Result<Response> {
    let object = if request.stream { D::CHUNK_OBJECT } else { D::OBJECT };
    let mut builder = ResponseBuilder::new::<D>(model, request, object);
    if !request.stream {
        let mut whole = WholeReply::new(choices.len(), &app.reply_memory)?;
        while let Some((index, step)) = work.try_next().await? {
            if let Step::Done(reply) = step {
                builder.count(index, &reply);
                let rest = numbered(choices[index].whole(&reply), index, Some(&reply));
                let logprobs = choices[index].whole_logprobs(&reply);
                whole.set(index, &WholeChoice { rest, logprobs })?;
            }
        }
        return Ok(whole.into_response(&builder.with_totals(Vec::new())));
    }

    let include_usage = request.include_usage;
    let (mut is_open, mut unfinished) = (vec![false; choices.len()], choices.len());
    let chunks = begun(work).await?.map_ok(move |(index, step)| {
        let choice = &mut choices[index];
        let opening =
            (!std::mem::replace(&mut is_open[index], true)).then(|| choice.opening()).flatten();
        let chunk = |piece| builder.envelope(vec![numbered(piece, index, None)]);
        let mut chunks: Vec<_> = opening.map(chunk).into_iter().collect();
        match step {
            Step::Event(event) => chunks.extend(choice.piece(event).map(chunk)),
            Step::Done(reply) => {
                builder.count(index, &reply);
                let mut last =
                    builder.envelope(vec![numbered(choice.closing(), index, Some(&reply))]);
                last["timings"] = timings(&reply.usage, &reply.timings);
                chunks.push(last);
                unfinished -= 1;
                if unfinished == 0 {
                    chunks.extend(include_usage.then(|| builder.with_totals(Vec::new())));
                    chunks.push(DONE.into());
                }
            }
        }
        chunks
    });
    Ok(event_stream(chunks))
}

fn numbered(mut choice: Value, index: usize, ended: Option<&Reply>) -> Value {
    choice["index"] = index.into();
    choice["finish_reason"] = json!(ended.map(|reply| match reply.finish_reason {
        FinishReason::Stop => "stop",
        FinishReason::ToolCalls => "tool_calls",
        _ => "length",
    }));
    choice
}

struct ResponseBuilder {
    model: Arc<Model>,
    record: Record,
    head: Value,
    choices_per_prompt: usize,
    usage: Usage,
    /// Those of the first choice.
    timings: Value,
}

impl ResponseBuilder {
    fn new<D: Dialect>(model: &Arc<Model>, request: &TextRequest, object: &str) -> Self {
        let id = format!("{}-{:032x}", D::ID_PREFIX, fastrand::u128(..));
        Self {
            model: Arc::clone(model),
            record: Record::current(),
            head: json!({ "id": id, "object": object, "created": unix_time(), "model": model.name }),
            choices_per_prompt: request.choices,
            usage: Usage::default(),
            timings: Value::Null,
        }
    }

    fn envelope(&self, choices: Vec<Value>) -> Value {
        let mut envelope = self.head.clone();
        envelope["choices"] = choices.into();
        envelope
    }

    fn with_totals(&self, choices: Vec<Value>) -> Value {
        let Usage { prompt_tokens, cached_tokens, completion_tokens, .. } = self.usage;
        let mut envelope = self.envelope(choices);
        envelope["usage"] = json!({
            "prompt_tokens": prompt_tokens,
            "completion_tokens": completion_tokens,
            "total_tokens": prompt_tokens + completion_tokens,
            "prompt_tokens_details": { "cached_tokens": cached_tokens },
        });
        envelope["timings"] = self.timings.clone();
        envelope
    }

    /// As at OpenAI, a prompt counts once in the usage, however many replies it gets.
    fn count(&mut self, index: usize, reply @ Reply { usage, timings: times, .. }: &Reply) {
        if index == 0 {
            self.timings = timings(usage, times);
        }
        if index.is_multiple_of(self.choices_per_prompt) {
            self.usage.prompt_tokens += usage.prompt_tokens;
            self.usage.cached_tokens += usage.cached_tokens;
        }
        self.usage.completion_tokens += usage.completion_tokens;
        self.model.count(reply, &self.record);
    }
}

/// Under llama-server's names. A rate over no time at all is null.
fn timings(usage: &Usage, times: &Timings) -> Value {
    let ms = |time: Duration| time.as_micros() as f64 / 1e3;
    let rate = |tokens: usize, time: Duration| tokens as f64 / time.as_secs_f64();
    let read = usage.prompt_tokens.saturating_sub(usage.cached_tokens);
    json!({
        "queue_ms": ms(times.queue),
        "cache_n": usage.cached_tokens,
        "prompt_n": read,
        "prompt_ms": ms(times.prefill),
        "prompt_per_second": rate(read, times.prefill),
        "predicted_n": usage.completion_tokens,
        "predicted_ms": ms(times.decode),
        // The first token is made during the prefill.
        "predicted_per_second": rate(usage.completion_tokens.saturating_sub(1), times.decode),
    })
}
