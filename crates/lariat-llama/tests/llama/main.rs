//! This backend on the real llama.cpp: SmolLM2 for meaning, generated models for exact bytes.

mod adapters;
mod batching;
mod cache_settings;
mod cancel_points;
mod continuation;
mod costly;
mod decisions;
mod dialects;
mod embeddings;
mod formats;
mod kv_cache;
mod media;
mod placement;
mod prompts;
mod reasoning;
mod reranking;
mod sampling;
mod shortcuts;
mod speech;
mod streaming;
mod system_messages;
mod templates;
mod tools;

use lariat_testing as support;
