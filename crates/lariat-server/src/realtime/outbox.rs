//! The events that wait to be sent.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::new_id;
use crate::error::ApiError;

#[derive(Default)]
pub struct Outbox(VecDeque<Value>);

impl Outbox {
    pub fn send(&mut self, kind: &str, mut fields: Value) {
        (fields["type"], fields["event_id"]) = (kind.into(), new_id("event").into());
        self.0.push_back(fields);
    }

    /// `cause` is the id of the client's event, if one is to blame.
    pub fn send_error(&mut self, error: &ApiError, cause: Option<String>) {
        let mut fields = error.to_json();
        fields["error"]["event_id"] = json!(cause);
        self.send("error", fields);
    }

    pub fn take(&mut self) -> Option<Value> {
        self.0.pop_front()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
