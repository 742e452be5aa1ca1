//! Events and outcomes as C sees them.

use std::ffi::c_char;
use std::ptr::null;

use lariat::{Error, Event, Pcm};
use lariat_wire::{Polled, failure_json};

use crate::status::LariatStatus;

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

impl Delivery {
    pub fn of(polled: Polled) -> Self {
        match (polled.to_json(), polled) {
            (Err(error), _) => Self::of_failure(&error),
            (Ok(json), Polled::Event(Event::Audio(audio))) => {
                Self { audio, ..Self::new(LariatEventKind::Audio, json, "") }
            }
            (Ok(json), Polled::Event(Event::Text(text))) => {
                Self::new(LariatEventKind::Text, json, &text)
            }
            (Ok(json), Polled::Ended(_)) => Self::new(LariatEventKind::Done, json, ""),
            (Ok(json), _) => Self::new(LariatEventKind::Other, json, ""),
        }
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

    fn of_failure(error: &Error) -> Self {
        let failed = Self::new(LariatEventKind::Failed, failure_json(error), &error.to_string());
        Self { status: error.kind().into(), ..failed }
    }

    fn new(kind: LariatEventKind, json: String, text: &str) -> Self {
        let (json, text) = (json + "\0", format!("{text}\0"));
        Self { kind, status: LariatStatus::Ok, json, text, audio: Pcm::default() }
    }
}
