//! Lariat as JSON, for callers in other languages.
//!
//! A binding passes a method's name and its request to [`start`] or [`manage`], and passes back
//! the JSON of each event and of the outcome. [`schema`] describes all of it, and
//! `lariat.schema.json` is its output. The HTTP server shares the strict reader, [`Fields`].

mod call;
mod config;
mod events;
mod media;
mod messages;
mod method;
mod methods;
mod schema;
mod voice;

pub use call::{Input, Started};
pub use config::engine_config;
pub use events::{event_json, failure_json};
pub use lariat_core::json::{Fields, Refusal, SizeLimits, refuse_repeats};
pub use methods::{manage, start};
pub use schema::schema;
pub use voice::{Engines, control, talk};
