//! HTTP: one exchange, requests with redirects, retries, and resumable downloads.

mod client;
mod exchange;
mod retry;
mod transfer;

pub(crate) use client::{Client, follow, printable};
pub(crate) use retry::Failure;
pub(crate) use transfer::Transfer;
