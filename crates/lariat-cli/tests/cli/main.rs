//! The `lariat` binary as users run it, and as the worker of a library host.
#![cfg(unix)]

mod adapters;
mod cache;
mod completions;
mod encoders;
mod habits;
mod kernels;
#[cfg(feature = "litert")]
mod litert;
mod packs;
mod processes;
#[cfg(feature = "whisper")]
mod recordings;
mod server;
mod speech;
mod support;
#[cfg(all(feature = "voice", feature = "whisper"))]
mod talk;
mod text;
mod transcript_files;
#[cfg(feature = "voice")]
mod voices;
mod whisper;
