//! The HTTP server behind `lariat serve`. Its contract is its routes, which
//! `docs/server.md` describes; this Rust interface is for the `lariat` command only.
//!
//! A request passes `http` (connections, access, body limits), is read by `wire` and handled in
//! `routes`, which turns it into `work` on a `model`. Nothing is spawned for a request:
//! its tasks belong to its connection, so a disconnect drops them, and that cancels them.

mod app;
mod choice;
mod config;
mod error;
mod http;
mod metrics;
mod model;
mod realtime;
mod record;
mod residents;
mod routes;
mod server;
mod wire;
mod work;

pub use config::Config;
pub use record::REQUEST_LOG;
pub use server::{Server, Stopper};
