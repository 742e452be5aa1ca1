//! Lariat as JSON, for callers in other languages.
//!
//! A binding passes a method's name and its request to [`Target::start`] or [`manage`], and passes back
//! the JSON of each event and of the outcome. [`schema`] describes all of it, and
//! `lariat.schema.json` is its output. The HTTP server shares the strict reader, [`Fields`].

mod call;
mod config;
mod controls;
mod events;
mod input;
mod media;
mod messages;
mod method;
mod methods;
mod schema;
mod session;
mod started;
mod target;
mod tools;
mod voice;

pub use config::engine_config;
pub use events::{event_json, failure_json};
pub use input::{Input, NO_INPUT};
pub use lariat_core::json::{Fields, Refusal, SizeLimits, refuse_repeats};
pub use schema::schema;
pub use session::Session;
pub use started::{Controls, Polled, Reader, Started};
pub use target::{Target, control, manage};
pub use voice::talk;
