//! Chat and completion.

mod collector;
mod messages;
mod model;
mod plan;
mod shape;
mod stream;

pub use model::{TextModel, TextRequest};
