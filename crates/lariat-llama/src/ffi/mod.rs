//! Every call into llama.cpp. Each file owns one kind of native object.
//!
//! A call that can throw goes through `caught`, or through a shim that catches. A failed assert
//! cannot be caught, so the wrappers check their arguments first.
#![allow(unsafe_code)]

mod adapter;
mod batch;
mod cancel_points;
mod caught;
mod chunks;
mod context;
mod context_settings;
mod cpu_backends;
mod encoder;
mod frame_tokens;
mod gpu_loss;
#[cfg(test)]
mod grammar;
mod kernels;
mod log;
mod memory_use;
mod model;
mod offload;
mod parser;
mod projector;
pub mod quantize;
#[cfg(feature = "rpc")]
mod rpc;
mod sampler;
mod sequences;
mod shim;
mod synthesizer;
mod system;
mod template;
mod thread_pool;
mod vocab;

pub use adapter::Lora;
pub use batch::Batch;
pub use cancel_points::{Watch, skip_cancel_points};
pub use chunks::{Bitmap, Chunk, Chunks};
pub use context::{Context, Decoded};
pub use context_settings::{ContextSettings, MAX_OUTPUTS};
pub use encoder::{Encoder, EncoderSettings, Pooling};
pub use frame_tokens::FrameTokens;
pub use gpu_loss::is_gpu_lost;
#[cfg(test)]
pub use grammar::Grammar;
pub use kernels::can_rewrite_graphs;
pub use log::log_to_stderr;
pub use model::Model;
pub use offload::{MemoryReserve, Offload};
pub use parser::{Parsed, Parser};
pub use projector::{Projector, ProjectorSettings};
#[cfg(feature = "rpc")]
pub use rpc::serve_rpc;
pub use sampler::{Candidates, Sampler};
pub use sequences::Extent;
pub use synthesizer::{Passage, Synthesizer};
pub use system::{compiled_cpu_features, gpus, has_amx, llama_version, tensor_type, why_no_gpu};
pub use template::{Rendered, Template, TemplateInput};
pub use vocab::{Token, TokenKind, Vocab};
