//! The `lariat` binary as users run it, and as the worker of a library host.
#![cfg(unix)]

mod cache;
mod encoders;
mod packs;
mod processes;
mod server;
mod speech;
mod support;
mod text;
