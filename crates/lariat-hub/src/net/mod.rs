//! HTTP: one exchange, requests with redirects, proxies, retries, and resumable downloads.

mod client;
mod exchange;
mod proxy;
mod retry;
mod routes;
mod transfer;

pub(crate) use client::{Client, follow, printable};
pub use proxy::Proxies;
pub(crate) use retry::Failure;
pub(crate) use transfer::Transfer;
