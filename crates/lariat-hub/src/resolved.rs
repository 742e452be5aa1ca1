//! What a [`Store`](crate::Store) hands back.

use std::path::PathBuf;

use serde::Serialize;

/// The local files of a source.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Resolved {
    /// Files that a runtime can open as they are.
    Files {
        /// All shards in order, or the one file. Never empty.
        weights: Vec<PathBuf>,
        /// The vision or audio projector that goes with the weights.
        projector: Option<PathBuf>,
    },
    /// Safetensors, which must be imported first.
    Checkpoint(Checkpoint),
}

/// A folder of safetensors with their configuration and tokenizer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checkpoint {
    /// The folder.
    pub dir: PathBuf,
    /// The source's `:QUANT` suffix, as written.
    pub quantization: Option<String>,
    /// The source without that suffix. It stays the same when the contents change.
    pub origin: String,
    /// Changes whenever the contents do.
    pub(crate) fingerprint: String,
}

/// A model in the cache.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Entry {
    /// What to pass to `resolve` or `remove`. It holds no secret.
    pub source: String,
    /// The size of `files`. A file that two entries share counts in both.
    pub bytes: u64,
    /// What is on disk for it, imports and partial downloads included.
    pub files: Vec<PathBuf>,
    /// Whether it resolves without a download.
    pub complete: bool,
    /// Why it cannot be used, if it is a checkpoint that failed its check.
    pub unsupported: Option<String>,
}

impl Entry {
    /// Keeps those of `files` that exist.
    pub(crate) fn new(source: String, mut files: Vec<PathBuf>, complete: bool) -> Self {
        files.retain(|file| file.is_file());
        let bytes = files.iter().filter_map(|file| crate::disk::size(file)).sum();
        Self { source, bytes, files, complete, unsupported: None }
    }
}
