//! The public API on the real llama.cpp: SmolLM2 for meaning, generated models for exact bytes.

mod adapters;
mod batching;
mod files;
mod formats;
mod media;
mod prompts;
mod reasoning;
mod sampling;
mod saving;
mod sessions;
mod shortcuts;
mod speech;
mod streaming;
mod support;
mod tools;
