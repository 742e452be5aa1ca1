//! The public API on the real llama.cpp: SmolLM2 for meaning, generated models for exact bytes.

mod adapters;
mod batching;
mod cache_settings;
mod continuation;
mod decisions;
mod dialects;
mod embeddings;
mod files;
mod formats;
#[cfg(feature = "litert")]
mod litert;
mod media;
mod prompts;
mod reasoning;
mod reranking;
mod sampling;
mod saving;
mod sessions;
mod shortcuts;
mod speech;
mod streaming;
mod support;
mod system_messages;
mod tools;
