//! The shapes that a reply can be held to.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::{at_most, json_size};
use crate::{Error, Feature, Result};

pub(crate) const MAX_FORMAT_BYTES: usize = 1 << 20;

/// A shape that the reply must have, enforced token by token. Each may be up to 1 MiB.
///
/// ```
/// # use lariat_core as lariat;
/// let options = lariat::TextOptions::new().format(lariat::Format::Regex("yes|no".into()));
/// assert!(options.validate().is_ok());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Format {
    /// Any JSON object.
    Json,
    /// JSON that is valid under this schema. A keyword that cannot be enforced is refused.
    JsonSchema(Value),
    /// Text that this regular expression matches as a whole.
    Regex(String),
    /// Text from the `root` rule of this llama.cpp grammar.
    Gbnf(String),
}

impl Format {
    pub(crate) fn feature(&self) -> Feature {
        match self {
            Self::Json | Self::JsonSchema(_) => Feature::JsonSchema,
            Self::Regex(_) => Feature::Regex,
            Self::Gbnf(_) => Feature::Gbnf,
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let bytes = match self {
            Self::Json => 0,
            Self::JsonSchema(schema) => json_size("format", schema)?,
            Self::Regex(source) | Self::Gbnf(source) => source.len(),
        };
        at_most("format", bytes, MAX_FORMAT_BYTES, "bytes")?;
        match self {
            Self::JsonSchema(schema) => crate::schema::check("format", schema),
            Self::Gbnf(source) if source.trim().is_empty() => {
                Err(Error::invalid("format", "the grammar is empty"))
            }
            _ => Ok(()),
        }
    }
}
