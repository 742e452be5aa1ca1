//! A task's events and its outcome, each as a JSON object of one key.

use lariat::{Error, Event, Result};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use crate::started::Polled;

/// A stretch of speech. Its samples are passed beside the JSON.
#[derive(Serialize, JsonSchema)]
pub struct AudioSummary {
    /// How many mono samples there are.
    sample_count: usize,
    /// Their rate, in Hz.
    sample_rate: u32,
}

impl Polled {
    /// Its JSON, or else the error that the task ends with.
    pub fn to_json(&self) -> Result<String> {
        match self {
            Self::Event(event) => event_json(event),
            Self::ToolRequest(call) => text(&json!({ "tool_request": call })),
            Self::Ended(outcome) => outcome.clone(),
        }
    }
}

/// The JSON of an event.
pub fn event_json(event: &Event) -> Result<String> {
    match event {
        Event::Audio(audio) => {
            let (sample_count, sample_rate) = (audio.samples.len(), audio.sample_rate);
            text(&json!({ "audio": AudioSummary { sample_count, sample_rate } }))
        }
        Event::Error(error) => text(&json!({ "error": failure(error) })),
        other => text(other),
    }
}

pub fn done_json(result: impl Serialize) -> Result<String> {
    // A `Value` would widen each `f32`, and write it with twice the digits.
    text(&result).map(|result| format!(r#"{{"done":{result}}}"#))
}

/// The JSON of the event that ends a task with an error.
pub fn failure_json(error: &Error) -> String {
    json!({ "failed": failure(error) }).to_string()
}

/// An error's fields, kind and message.
fn failure(error: &Error) -> Value {
    let tagged = json!(error);
    let fields = tagged.as_object().and_then(|variant| variant.values().next());
    let mut failed = fields.cloned().unwrap_or(json!({}));
    failed["kind"] = json!(error.kind());
    failed["message"] = error.to_string().into();
    failed
}

/// It fails only on a path that is not Unicode.
fn text(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::unsupported("this result", error))
}
