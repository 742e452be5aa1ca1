//! The public API on the real llama.cpp: SmolLM2 for meaning, generated models for exact bytes.

mod batching;
mod files;
mod prompts;
mod sampling;
mod speech;
mod streaming;
mod support;
