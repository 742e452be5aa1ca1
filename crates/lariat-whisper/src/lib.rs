//! Lariat's Whisper backend. It runs a safetensors checkpoint as it is, on the CPU.
//!
//! `backend` takes a `recording` through `listener`, one window at a time. A window becomes a
//! `mel` spectrogram, and `decode` draws tokens from the `network` under Whisper's `rules`.
//! `timing` then cuts them into phrases.

mod backend;
mod checkpoint;
mod damage;
mod decode;
mod listener;
mod mel;
mod network;
mod provider;
mod recording;
mod rules;
#[cfg(test)]
mod tests;
mod timing;
mod vocabulary;
mod weights;

pub use provider::Whisper;
