//! Ordering documents by relevance: the request, its options and its result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::{at_most, check_texts, not_zero};
use crate::options::options;
use crate::{Error, Feature, MAX_TEXT_BYTES, Options, Request, Result, setters};

/// A request to order documents by how well each answers a query.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Rerank {
    pub query: String,
    pub documents: Vec<String>,
    pub options: RerankOptions,
}

impl Request for Rerank {
    const NAME: &str = "reranking";
    type Output = Ranking;

    fn validate(&self) -> Result<()> {
        at_most("query", self.query.len(), MAX_TEXT_BYTES, "bytes")?;
        if self.query.trim().is_empty() {
            return Err(Error::invalid("query", "it is empty"));
        }
        check_texts("documents", &self.documents).and(self.options.validate())
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Rerank]
    }

    fn options(&self) -> Vec<&'static str> {
        self.options.given()
    }
}

/// The options of a request to rank documents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RerankOptions {
    /// Keeps only this many of the best hits. Default: all.
    pub top_n: Option<usize>,
    /// Cuts a query and document that are too long for the model together, the longer one first.
    /// Default: such a pair is an error.
    pub truncate: bool,
}

options!(RerankOptions { top_n, truncate });

impl RerankOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { top_n: usize, truncate: bool }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        not_zero("top_n", self.top_n)
    }
}

/// Documents in order of relevance to a query.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Ranking {
    /// Best first. Equal scores keep the order given.
    pub hits: Vec<Hit>,
    /// The tokens that the model read, which include the query once for each document.
    pub prompt_tokens: usize,
    /// The indexes of the documents whose pair was cut, in order.
    pub truncated: Vec<usize>,
    /// Whether the scores are logits, as a cross-encoder's are. If not, they are probabilities.
    #[serde(default)]
    pub has_logits: bool,
}

/// One document of a [`Ranking`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Hit {
    /// Its place among the documents given.
    pub index: usize,
    /// The model's own score, which for a cross-encoder is a logit. Higher is more relevant.
    pub score: f32,
}

impl Hit {
    #[doc(hidden)]
    pub fn new(index: usize, score: f32) -> Self {
        Self { index, score }
    }
}
