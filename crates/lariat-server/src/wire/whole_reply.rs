//! A reply that is sent in one piece. Each choice is kept as its JSON text alone, within a limit.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{ApiError, Result};

/// The most for one reply, and for all large ones together.
pub const MAX_REPLY_BYTES: usize = 256 << 20;
/// This much of a reply is not counted, so that large ones cannot crowd out ordinary ones.
const UNCOUNTED_BYTES: usize = 1 << 20;

pub struct WholeReply {
    choices: Vec<Bytes>,
    bytes: usize,
    memory: OwnedSemaphorePermit,
}

impl WholeReply {
    pub fn new(choices: usize, memory: &Arc<Semaphore>) -> Result<Self> {
        let memory = Arc::clone(memory).try_acquire_many_owned(0).map_err(ApiError::busy)?;
        Ok(Self { choices: vec![Bytes::new(); choices], bytes: 0, memory })
    }

    pub fn set(&mut self, index: usize, choice: &impl Serialize) -> Result {
        let mut json = Vec::from(if index == 0 { "" } else { "," });
        serde_json::to_writer(&mut json, choice).map_err(lariat::Error::inference)?;
        self.bytes += json.len();
        if self.bytes > MAX_REPLY_BYTES {
            let message = format!(
                "the reply is above the limit of {MAX_REPLY_BYTES} bytes: stream it, or ask for \
                 fewer choices or log probabilities"
            );
            return Err(ApiError::new(StatusCode::BAD_REQUEST, "reply_too_large", message));
        }
        let more = self.bytes.saturating_sub(UNCOUNTED_BYTES) - self.memory.num_permits();
        let more = Arc::clone(self.memory.semaphore()).try_acquire_many_owned(more as u32);
        self.memory.merge(more.map_err(|_| ApiError::busy("too many large replies are waiting"))?);
        self.choices[index] = json.into_boxed_slice().into();
        Ok(())
    }

    /// `envelope` is an object with an empty list of `choices`, into which these go.
    pub fn into_response(self, envelope: &Value) -> Response {
        const PLACE: &str = r#""choices":["#;
        // Within a string the quotes would be escaped, so the first match is the key.
        let mut head = envelope.to_string();
        let tail = head.split_off(head.find(PLACE).map_or(0, |at| at + PLACE.len()));
        let (length, memory) = (head.len() + self.bytes + tail.len(), self.memory);
        let pieces = [head.into()].into_iter().chain(self.choices).chain([tail.into()]);
        let pieces = pieces.map(move |piece: Bytes| {
            let _until_sent = &memory;
            Ok::<_, Infallible>(piece)
        });
        let headers = [
            (header::CONTENT_TYPE, "application/json".to_owned()),
            (header::CONTENT_LENGTH, length.to_string()),
        ];
        (headers, Body::from_stream(stream::iter(pieces))).into_response()
    }
}

#[test]
fn a_reply_is_refused_above_the_limit_or_while_others_hold_the_memory() {
    let (memory, large) = (Arc::new(Semaphore::new(3 << 20)), "a".repeat(3 << 20));
    let reply = || WholeReply::new(2, &memory).unwrap();
    let mut first = reply();
    first.set(1, &large).unwrap();
    assert_eq!(reply().set(0, &large).unwrap_err().code, "queue_full");
    reply().set(0, &&large[..1000]).unwrap();
    first.bytes = MAX_REPLY_BYTES;
    assert_eq!(first.set(0, &0).unwrap_err().code, "reply_too_large");
    drop(first);
    reply().set(0, &large).unwrap();
}
