//! HTTP: one exchange, requests with redirects, proxies, retries, and resumable downloads.

mod client;
mod exchange;
mod failure;
#[cfg_attr(target_os = "emscripten", allow(dead_code, reason = "a browser chooses its own"))]
mod proxy;
mod retry;
#[cfg_attr(target_os = "emscripten", path = "browser.rs")]
mod routes;
mod transfer;

pub(crate) use client::{Client, follow};
pub(crate) use failure::{Failure, printable};
pub use proxy::Proxies;
pub(crate) use transfer::Transfer;
