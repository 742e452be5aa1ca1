//! The public API on the real llama.cpp: SmolLM2 for meaning, generated models for exact bytes.

mod batching;
mod decisions;
mod embeddings;
mod files;
mod prompts;
mod reranking;
mod sampling;
mod streaming;
mod support;
