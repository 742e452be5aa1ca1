//! Lariat's plain data and its backend trait. There is no FFI, I/O or threading here.

mod audio;
mod backend;
mod cancel;
mod capabilities;
mod error;
mod event;
mod job;
mod message;
mod model;
mod progress;
mod quantization;
mod reply;
mod sampling;
mod setters;
mod text_options;
mod text_stream;
mod trim;

pub use audio::{AudioSource, Pcm};
pub use backend::{Backend, Host};
pub use cancel::CancelToken;
pub use capabilities::{Capabilities, Feature};
pub use error::{Error, ErrorKind, Result};
pub use event::Event;
pub use job::{Job, LoadSpec, MAX_TEXT_BYTES, Output, RequestId};
pub use message::{IntoMessages, Message, Part, Role};
pub use model::{Device, ModelConfig, ModelInfo, Runtime};
pub use progress::{Monitor, Progress, Stage};
pub use quantization::Quantization;
pub use reply::{FinishReason, Reply, Timings, Usage};
pub use sampling::Sampling;
pub use text_options::TextOptions;
pub use text_stream::TextStream;
pub use trim::fit_turns;
