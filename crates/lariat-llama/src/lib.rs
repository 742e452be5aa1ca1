//! The llama.cpp backend, for GGUF files.

mod backend;
mod chat;
mod control_escape;
mod cpu;
mod encoder;
mod estimate;
mod ffi;
#[doc(hidden)]
pub mod fuzz;
mod gguf;
mod kernel_choice;
mod likely_features;
mod load;
mod placement;
mod provider;
mod reply;
mod sizing;
mod speech;
mod text;
mod tokenizer;
pub mod unigram;
mod word_pieces;

pub use cpu::{check as check_cpu, default_threads, missing_cpu_features, unused_cpu_features};
pub use encoder::decision_prompts;
#[cfg(feature = "rpc")]
pub use ffi::serve_rpc;
pub use ffi::{compiled_cpu_features, llama_version, quantize, skip_cancel_points};
pub use gguf::Header;
pub use kernel_choice::automatic_kernels;
pub use load::{load, load_without_cancel_points};
pub use placement::gpus;
#[cfg(not(feature = "rpc"))]
pub use placement::serve_rpc;
pub use provider::LlamaCpp;
