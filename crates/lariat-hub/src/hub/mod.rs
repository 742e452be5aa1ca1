//! `hf://` sources, kept in the cache that `huggingface_hub` uses.

mod api;
mod cache;
mod inventory;
mod listing;
mod pull;

pub(crate) use inventory::{list, remove};
pub(crate) use pull::Pull;
