//! Chat and completion.

mod collector;
mod messages;
mod plan;
mod relay;
mod shape;
mod writer;

pub use writer::{Request, Writer};
