//! Lariat runs language models on the user's own device.
//!
//! It keeps three promises: a cancel stops native work in milliseconds, every request ends
//! exactly once whatever the native code does, and no option is silently ignored.
//!
//! Start at [`Engine`]. All work is a [`Task`], which is used with or without async:
//!
//! ```
//! let engine = lariat::Engine::load("hf://HuggingFaceTB/SmolLM2-135M-Instruct").blocking().wait()?;
//! let options = lariat::TextOptions::new().max_tokens(50);
//! let reply = engine.chat_with("What is the capital of France?", &options).blocking().wait()?;
//! println!("{}", reply.text);
//! # Ok::<(), lariat::Error>(())
//! ```
//!
//! # Conventions
//!
//! - A method that starts work takes its input, then `&Options`, and returns a [`Task`] at once.
//!   The three everyday ones, `load`, `chat` and `send`, take their options in a `_with` form.
//! - Options start at `new()`. Each field is public and has a setter of its own name, except that
//!   a list of tools or of template arguments grows through `tool` or `template_arg`.
//! - Options and results work with serde. A duration is a number of seconds, a field that is left
//!   out takes its default, and an unknown option is an error.
//! - Structs and enums are `#[non_exhaustive]`, so that later versions can add to them. What this
//!   documentation hides is for Lariat's own crates, and may change.

mod call_schema;
mod checked_calls;
mod config;
mod engine;
mod fetch;
mod import;
mod live;
pub mod models;
mod os;
#[cfg(target_os = "emscripten")]
mod own_module;
mod paths;
mod providers;
#[cfg(feature = "llama")]
mod rpc;
pub mod runtimes;
mod session;
mod sniff;
mod status;
mod storage;
mod supervisor;
mod system;
mod task;
#[cfg(all(test, unix))]
mod tests;
mod voice;
mod worker;

pub use config::{EngineConfig, Isolation, Limits};
pub use engine::Engine;
pub use lariat_core::{
    Adapter, CacheType, Capabilities, Device, Error, ErrorKind, Event, Feature, Kernels,
    MAX_TEXT_BYTES, ModelConfig, ModelInfo, Progress, Quantization, Result, Runtime, Sampling,
    Stage,
};
pub use lariat_core::{
    Answer, DecisionRequest, DecisionUsage, Decisions, EmbedOptions, Embeddings, Hit, Question,
    Ranking, RerankOptions,
};
pub use lariat_core::{
    AudioSource, Pcm, Segment, Speech, SpeechOptions, SpokenWord, TranscribeOptions, Transcript,
};
pub use lariat_core::{Cue, Decoding, SubtitleFormat, SubtitleOptions, Subtitler, Word};
pub use lariat_core::{
    FinishReason, Format, ImageSource, IntoMessages, Logprob, Message, Part, Reply, Role,
    TextOptions, Timings, Tool, ToolCall, ToolCallDelta, ToolChoice, Usage,
};
pub use lariat_core::{
    ReplyOutcome, SpokenReply, VoiceActivity, VoiceDetectorOptions, VoiceSessionOptions,
};
pub use lariat_media::{VoiceDetector, WavWriter};
pub use live::{LiveAudio, LiveText};
#[doc(hidden)]
pub use os::release_freed_memory;
#[cfg(feature = "llama")]
pub use rpc::serve_rpc;
pub use session::{ChatSession, Restored};
pub use status::Health;
pub use storage::Storage;
pub use system::SystemInfo;
pub use task::{Blocking, CancelHandle, Task, TaskFuture};
pub use voice::VoiceSession;
#[doc(hidden)]
pub use voice::{
    listener::{Heard, Listener},
    responder::{Responder, Voice, heard_bytes},
};
#[doc(hidden)]
pub use worker::child::serve_if_worker;
pub use worker::init_worker;
pub use {schemars, serde_json};
