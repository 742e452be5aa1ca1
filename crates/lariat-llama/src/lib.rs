//! The llama.cpp backend, for GGUF files.

mod backend;
mod chat;
mod cpu;
mod ffi;
mod gguf;
mod literal;
mod load;
mod reply;
mod speech;
mod text;
mod tokenizer;

pub use cpu::unused_cpu_features;
pub use ffi::{compiled_cpu_features, gpus, llama_version, log_to_stderr, quantize};
pub use gguf::Header;
pub use load::{load, load_without_checkpoints};
