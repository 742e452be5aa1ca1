//! `/v1/realtime`: OpenAI's protocol for a spoken conversation, over a WebSocket.
//!
//! `socket` moves events in and out, and `session` answers them with the library's `Listener` and
//! `Responder`. The client plays the audio, so it says how much was heard.

mod conversation;
mod item;
mod models;
mod outbox;
mod requests;
mod response;
mod session;
mod settings;
mod socket;

pub use socket::{MAX_SESSIONS, open};

/// The rate of the protocol's audio, in both directions.
const SAMPLE_RATE: u32 = 24_000;

fn new_id(prefix: &str) -> String {
    let letters: String = std::iter::repeat_with(fastrand::alphanumeric).take(21).collect();
    format!("{prefix}_{letters}")
}
