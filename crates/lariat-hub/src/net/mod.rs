//! HTTP: one exchange, requests with redirects, proxies, retries, and resumable downloads.

mod client;
mod exchange;
mod failure;
mod proxy;
mod retry;
mod routes;
mod transfer;

pub(crate) use client::{Client, follow};
pub(crate) use failure::{Failure, printable};
pub use proxy::Proxies;
pub(crate) use transfer::Transfer;
