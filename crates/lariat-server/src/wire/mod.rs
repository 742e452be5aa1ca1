//! The JSON of the APIs, to and from the library's types.

pub mod blocks;
mod body;
pub mod calls;
pub mod conversation;
pub mod logprobs;
pub mod media;
pub mod messages;
pub mod options;
pub mod reply;
pub mod sampling;
pub mod tools;
mod transcript;
pub mod whole_reply;

use std::convert::Infallible;
use std::time::SystemTime;

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
pub use body::{Body, Fields, WholeBody};
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;
pub use transcript::verbose_transcript;

use crate::error::Result;

/// The last event of a text stream that ended well.
pub const DONE: &str = "[DONE]";

pub fn unix_time() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

/// Server-sent events, any number for each step. A string is sent bare, and a failure as an
/// error object, which OpenAI's clients raise.
pub fn event_stream(steps: impl Stream<Item = Result<Vec<Value>>> + Send + 'static) -> Response {
    let events =
        steps.flat_map(|step| stream::iter(step.unwrap_or_else(|error| vec![error.to_json()])));
    to_response(events.map(|event| {
        let data = if let Value::String(bare) = event { bare } else { event.to_string() };
        Event::default().data(data)
    }))
}

/// Server-sent events that are named by their `type`, any number for each step.
pub fn named_event_stream(steps: impl Stream<Item = Vec<Value>> + Send + 'static) -> Response {
    to_response(steps.flat_map(stream::iter).map(|event| {
        Event::default().event(event["type"].as_str().unwrap_or_default()).data(event.to_string())
    }))
}

fn to_response(events: impl Stream<Item = Event> + Send + 'static) -> Response {
    let events = Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(KeepAlive::new());
    // The header stops nginx from holding events back.
    ([("x-accel-buffering", "no")], events).into_response()
}
