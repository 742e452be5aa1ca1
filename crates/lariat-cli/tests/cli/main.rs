//! The `lariat` binary as users run it, and as the worker of a library host.
#![cfg(unix)]

mod cache;
mod packs;
mod processes;
mod speech;
mod support;
mod text;
mod whisper;
