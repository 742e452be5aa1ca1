//! Lariat's Whisper backend. It runs a safetensors checkpoint as it is, on the CPU.
//!
//! `backend` takes a `recording` through `listener`, one window at a time. A window becomes a
//! `mel` spectrogram, the `network` tells its `language`, and `decode` finds tokens under Whisper's
//! `rules`. `alignment` times them, and `phrases` groups them into words and segments.

mod alignment;
mod backend;
mod checkpoint;
mod damage;
mod decode;
mod language;
mod listener;
mod mel;
mod network;
mod phrases;
mod provider;
mod recording;
mod rules;
#[cfg(test)]
mod tests;
mod vocabulary;
mod weights;

pub use provider::Whisper;
