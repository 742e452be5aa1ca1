//! Lariat runs language models on the user's own device.
//!
//! It keeps three promises: a cancel stops native work in milliseconds, every request ends
//! exactly once whatever the native code does, and no option is silently ignored.
//!
//! Start at [`Engine`]. All work is a [`Task`], which is used with or without async:
//!
//! ```no_run
//! let engine = lariat::Engine::load("hf://HuggingFaceTB/SmolLM2-135M-Instruct").blocking().wait()?;
//! let reply = engine.chat("What is the capital of France?").blocking().wait()?;
//! println!("{}", reply.text);
//! # Ok::<(), lariat::Error>(())
//! ```

mod adapters;
mod backends;
mod checked_calls;
mod config;
mod encoding;
mod engine;
mod extract;
mod fetch;
mod format;
mod import;
mod live;
#[cfg(doctest)]
mod manual;
pub mod models;
mod os;
#[cfg(feature = "llama")]
mod rpc;
pub mod runtimes;
mod session;
mod speech;
mod status;
mod supervisor;
mod system;
mod task;
#[cfg(all(test, unix))]
mod tests;
mod whisper;
mod worker;

pub use config::{EngineConfig, Isolation, Limits};
pub use engine::Engine;
pub use lariat_core::{
    Adapter, Capabilities, Device, Error, ErrorKind, Event, Feature, MAX_TEXT_BYTES, ModelConfig,
    ModelInfo, Progress, Quantization, Result, Runtime, Sampling, Stage,
};
pub use lariat_core::{
    Answer, DecisionRequest, DecisionUsage, Decisions, EmbedOptions, Embeddings, Hit, Question,
    Ranking, RerankOptions,
};
pub use lariat_core::{
    AudioSource, Pcm, Segment, Speech, SpeechOptions, TranscribeOptions, Transcript,
};
pub use lariat_core::{
    FinishReason, Format, ImageSource, IntoMessages, Logprob, Message, Part, Reply, Role,
    TextOptions, Timings, Tool, ToolCall, ToolCallDelta, ToolChoice, Usage,
};
pub use lariat_media::WavWriter;
pub use live::LiveAudio;
#[cfg(feature = "llama")]
pub use rpc::serve_rpc;
pub use schemars;
pub use session::{ChatSession, Restored};
pub use status::Health;
pub use system::SystemInfo;
pub use task::{Blocking, CancelHandle, Task, TaskFuture};
pub use worker::init_worker;
