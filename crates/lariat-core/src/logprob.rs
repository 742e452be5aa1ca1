//! How likely the model found its tokens.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A token, with the probability that the model gave it before any sampling or constraint.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Logprob {
    /// The token's id.
    pub token: u32,
    /// What it spells, which may be part of a character.
    #[serde(with = "serde_bytes")]
    #[schemars(with = "Vec<u8>")]
    pub bytes: Vec<u8>,
    /// The natural logarithm of its probability.
    pub logprob: f32,
    /// For a chosen token, the likeliest ones at its place, the likeliest first.
    pub top: Vec<Logprob>,
}

impl Logprob {
    /// What the token spells, with U+FFFD for part of a character.
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}
