//! Turning texts into vectors: the request, its options and its result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{check_texts, not_zero};
use crate::options::options;
use crate::{Feature, Options, Request, Result, setters};

/// A request for the vector of each text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Embed {
    pub texts: Vec<String>,
    pub options: EmbedOptions,
}

impl Request for Embed {
    const NAME: &str = "embedding";
    type Output = Embeddings;

    fn validate(&self) -> Result<()> {
        check_texts("texts", &self.texts).and(self.options.validate())
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Embed]
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}

/// The options of a request for embeddings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct EmbedOptions {
    /// Scales each vector to length 1, so that a dot product is a cosine. Default: on.
    pub normalize: bool,
    /// Keeps only the first dimensions, before normalising. Default: all.
    pub dimensions: Option<usize>,
    /// Drops the end of a text that is too long for the model. Default: such a text is an error.
    pub truncate: bool,
}

options!(EmbedOptions { normalize, dimensions, truncate });

impl Default for EmbedOptions {
    fn default() -> Self {
        Self { normalize: true, dimensions: None, truncate: false }
    }
}

impl EmbedOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { normalize: bool, dimensions: usize, truncate: bool }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        not_zero("dimensions", self.dimensions)
    }
}

/// The vectors of some texts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Embeddings {
    /// One vector a text, in the order given.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens that the model read.
    pub prompt_tokens: usize,
    /// The indexes of the texts that were cut, in order.
    pub truncated: Vec<usize>,
}
