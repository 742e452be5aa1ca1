//! Safe owners of LiteRT-LM's objects. A failure is the runtime's own message.
#![allow(unsafe_code)]

mod api;
mod conversation;
mod engine;
mod facts;
mod owned;
mod settings;
mod strings;
mod system;

pub use api::Api;
pub use conversation::{Chunk, Conversation};
pub use engine::{Engine, EngineSettings};
pub use facts::Facts;
pub use settings::{Constraint, ConversationSettings, Penalties, Sampler, TurnSettings};
pub use system::process_cpu_time;

pub type Native<T> = Result<T, String>;
