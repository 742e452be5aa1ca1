//! Lariat's backend for small voices. It runs their ONNX files on rten, on the CPU.
//!
//! `speaker` takes a text a passage at a time. Each `family` of models, `piper` or `kokoro`, turns
//! its phonemes into samples with a `graph`, which can be stopped anywhere.

mod damage;
mod family;
mod graph;
mod kokoro;
mod licence;
mod piper;
mod provider;
mod speaker;
#[cfg(test)]
mod tests;

pub use provider::Rten;
