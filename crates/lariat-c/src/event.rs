//! Events and outcomes as C sees them.

use std::ffi::c_char;
use std::ptr::null;

use lariat::{Event, Pcm};
use serde::Serialize;
use serde_json::json;

use crate::status::{Failure, LariatStatus, Result};

/// The events that can be handled without reading JSON.
#[repr(i32)]
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LariatEventKind {
    /// Nothing happened in the time given.
    None = 0,
    /// The task has ended well. `json` has its result.
    Done = 1,
    /// The task has ended with `status`, and `text` says why.
    Failed = 2,
    /// `text` is the next piece of a reply.
    Text = 3,
    /// `samples` are the next stretch of speech.
    Audio = 4,
    /// Any other event, such as progress, reasoning or a segment. Read `json`, or pass it over.
    Other = 5,
}

/// What `lariat_poll` gives. Its pointers last until the task is next polled, or is freed.
#[repr(C)]
pub struct LariatEvent {
    /// What happened.
    pub kind: LariatEventKind,
    /// Why the task failed, or else `LARIAT_STATUS_OK`.
    pub status: LariatStatus,
    /// The event as an object of one key, such as `{"text":"Hi"}`. Never null, and empty for no event.
    pub json: *const c_char,
    /// Never null, and ended by a NUL. A model can also write a NUL of its own.
    pub text: *const c_char,
    /// The bytes of `text`, without the NUL that ends it.
    pub text_length: usize,
    /// Mono samples, with full scale at -1 and 1. Null when there are none.
    pub samples: *const f32,
    /// How many `samples` there are.
    pub sample_count: usize,
    /// Their rate, in Hz.
    pub sample_rate: u32,
}

impl Default for LariatEvent {
    fn default() -> Self {
        Self {
            kind: LariatEventKind::None,
            status: LariatStatus::Ok,
            json: c"".as_ptr(),
            text: c"".as_ptr(),
            text_length: 0,
            samples: null(),
            sample_count: 0,
            sample_rate: 0,
        }
    }
}

/// The memory that a [`LariatEvent`] points into. Both strings end in a NUL.
pub struct Delivery {
    kind: LariatEventKind,
    status: LariatStatus,
    json: String,
    text: String,
    audio: Pcm,
}

#[derive(Serialize)]
struct Done<T> {
    done: T,
}

impl Delivery {
    pub fn of_event(event: Event) -> Self {
        match event {
            Event::Audio(audio) => {
                let (count, rate) = (audio.samples.len(), audio.sample_rate);
                let json = json!({ "audio": { "sample_count": count, "sample_rate": rate } });
                Self { audio, ..Self::new(LariatEventKind::Audio, json, "") }
            }
            Event::Text(ref text) => Self::new(LariatEventKind::Text, &event, text),
            other => Self::new(LariatEventKind::Other, other, ""),
        }
    }

    pub fn of_outcome(outcome: Result<impl Serialize>) -> Self {
        outcome.map_or_else(Self::of_failure, |done| {
            Self::new(LariatEventKind::Done, Done { done }, "")
        })
    }

    pub fn view(&self) -> LariatEvent {
        let Pcm { samples, sample_rate, .. } = &self.audio;
        LariatEvent {
            kind: self.kind,
            status: self.status,
            json: self.json.as_ptr().cast(),
            text: self.text.as_ptr().cast(),
            text_length: self.text.len() - 1,
            samples: if samples.is_empty() { null() } else { samples.as_ptr() },
            sample_count: samples.len(),
            sample_rate: *sample_rate,
        }
    }

    fn of_failure(failure: Failure) -> Self {
        let json = json!({ "failed": failure.to_json() });
        Self {
            status: failure.status,
            ..Self::new(LariatEventKind::Failed, json, &failure.message)
        }
    }

    fn new(kind: LariatEventKind, json: impl Serialize, text: &str) -> Self {
        match serde_json::to_string(&json) {
            Ok(json) => Self {
                kind,
                status: LariatStatus::Ok,
                json: json + "\0",
                text: format!("{text}\0"),
                audio: Pcm::default(),
            },
            // Only a result can hold what JSON cannot: a path that is not Unicode.
            Err(error) => Self::of_failure(lariat::Error::unsupported("this result", error).into()),
        }
    }
}
