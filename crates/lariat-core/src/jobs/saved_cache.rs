//! Moving a chat's KV cache to and from a file. Both end with the number of tokens moved.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Feature, Message, Request, Result, TextOptions, conversation};

/// A request to append what is cached of a chat to a file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SaveCache {
    /// The conversation.
    pub messages: Vec<Message>,
    /// Those of its last turn, which decide how it was written as a prompt.
    pub options: TextOptions,
    /// A file that exists.
    pub file: PathBuf,
}

/// A request to read back what [`SaveCache`] wrote.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RestoreCache {
    /// The file.
    pub file: PathBuf,
    /// Where in it the cache starts.
    pub offset: u64,
    /// The salt of the requests that may reuse it.
    pub cache_salt: Option<String>,
}

impl Request for SaveCache {
    const NAME: &str = "saving the KV cache";
    type Output = usize;

    fn validate(&self) -> Result<()> {
        conversation::validate(&self.messages).and(self.options.validate())
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::SavedCache]
    }
}

impl Request for RestoreCache {
    const NAME: &str = "restoring the KV cache";
    type Output = usize;

    fn validate(&self) -> Result<()> {
        Ok(())
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::SavedCache]
    }
}
