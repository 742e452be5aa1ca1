//! Turning text into token ids, and back.

use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::{Feature, MAX_TEXT_BYTES, Request, Result};

/// A request for the token ids of a text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokenize(pub String);

/// A request for the text of token ids.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detokenize(pub Vec<u32>);

impl Request for Tokenize {
    const NAME: &str = "tokenizing";
    type Output = Vec<u32>;

    fn validate(&self) -> Result<()> {
        at_most("text", self.0.len(), MAX_TEXT_BYTES, "bytes")
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Tokenize]
    }
}

impl Request for Detokenize {
    const NAME: &str = "detokenizing";
    type Output = String;

    fn validate(&self) -> Result<()> {
        at_most("tokens", self.0.len(), MAX_TEXT_BYTES / 4, "tokens")
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Tokenize]
    }
}
