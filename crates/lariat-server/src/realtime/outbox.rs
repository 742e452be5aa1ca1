//! The events that wait to be sent.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::new_id;
use crate::error::ApiError;

pub struct Outbox {
    events: VecDeque<Value>,
    /// When a client that plays the audio as it comes will have played all of it.
    pub plays_until: Instant,
}

impl Outbox {
    pub fn new() -> Self {
        Self { events: VecDeque::new(), plays_until: Instant::now() }
    }

    pub fn note_audio(&mut self, length: Duration) {
        self.plays_until = self.plays_until.max(Instant::now()) + length;
    }

    pub fn send(&mut self, kind: &str, mut fields: Value) {
        (fields["type"], fields["event_id"]) = (kind.into(), new_id("event").into());
        self.events.push_back(fields);
    }

    /// `cause` is the id of the client's event, if one is to blame.
    pub fn send_error(&mut self, error: &ApiError, cause: Option<String>) {
        let mut fields = error.to_json();
        fields["error"]["event_id"] = json!(cause);
        self.send("error", fields);
    }

    pub fn take(&mut self) -> Option<Value> {
        self.events.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }
}
