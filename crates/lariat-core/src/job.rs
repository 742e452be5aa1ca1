//! Requests and results as the plain data that crosses to a worker.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Device, Error, Feature, Message, Reply, Result, Runtime, TextOptions};

/// The most text in one request: about two million tokens.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
const MAX_MESSAGES: usize = 10_000;

/// Names one request for the life of an engine. Later requests have higher ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// Local files to load, with the caller's settings. See `ModelConfig` for their meaning.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct LoadSpec {
    pub runtime: Runtime,
    /// One file, or every shard in order.
    pub weights: Vec<PathBuf>,
    pub projector: Option<PathBuf>,
    pub threads: Option<usize>,
    pub context: Option<usize>,
    pub parallel: Option<usize>,
    pub device: Device,
}

/// Work for a loaded model. Each variant is described at the `Engine` method of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Job {
    Chat { messages: Vec<Message>, options: TextOptions },
    Complete { prompt: String, options: TextOptions },
    Tokenize { text: String },
    Detokenize { tokens: Vec<u32> },
}

/// What work ends with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Output {
    Done,
    Reply(Box<Reply>),
    Tokens(Vec<u32>),
    Text(String),
}

impl Job {
    /// The features that the model must have.
    pub fn features(&self) -> Vec<Feature> {
        match self {
            Self::Chat { .. } => vec![Feature::Chat],
            Self::Complete { .. } => vec![Feature::Completion],
            Self::Tokenize { .. } | Self::Detokenize { .. } => vec![Feature::Tokenize],
        }
    }

    /// Checks what can be checked without a model.
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::Chat { messages, options } => {
                if messages.is_empty() {
                    return Err(Error::invalid("messages", "there are none"));
                }
                at_most("messages", messages.len(), MAX_MESSAGES, "messages")?;
                let bytes = messages.iter().map(|message| message.text().len()).sum();
                at_most("messages", bytes, MAX_TEXT_BYTES, "bytes")?;
                options.validate()
            }
            Self::Complete { prompt, options } => {
                if let Some(option) = options.chat_only() {
                    return Err(Error::invalid(
                        option,
                        "it applies to chat, not to raw completion",
                    ));
                }
                at_most("prompt", prompt.len(), MAX_TEXT_BYTES, "bytes")?;
                options.validate()
            }
            Self::Tokenize { text } => at_most("text", text.len(), MAX_TEXT_BYTES, "bytes"),
            Self::Detokenize { tokens } => {
                at_most("tokens", tokens.len(), MAX_TEXT_BYTES / 4, "tokens")
            }
        }
    }
}

pub(crate) fn at_most(field: &str, count: usize, most: usize, unit: &str) -> Result<()> {
    if count > most {
        return Err(Error::invalid(field, format!("{count} {unit} is above the limit of {most}")));
    }
    Ok(())
}
