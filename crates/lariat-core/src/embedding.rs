//! Embedding and reranking: their options and their results.

use serde::{Deserialize, Serialize};

use crate::job::at_most;
use crate::{Error, MAX_TEXT_BYTES, Result, setters};

/// The most texts or documents in one request. Their vectors can take a gigabyte.
const MAX_ITEMS: usize = 1 << 16;

/// The options of a request for embeddings.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Embeddings {
    /// One vector a text, in the order given.
    pub vectors: Vec<Vec<f32>>,
    /// The tokens that the model read.
    pub prompt_tokens: usize,
    /// The indexes of the texts that were cut, in order.
    pub truncated: Vec<usize>,
}

/// The options of a request to rank documents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct RerankOptions {
    /// Keeps only this many of the best hits. Default: all.
    pub top_n: Option<usize>,
    /// Cuts a query and document that are too long for the model together, the longer one first.
    /// Default: such a pair is an error.
    pub truncate: bool,
}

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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ranking {
    /// Best first. Equal scores keep the order given.
    pub hits: Vec<Hit>,
    /// The tokens that the model read, which include the query once for each document.
    pub prompt_tokens: usize,
    /// The indexes of the documents whose pair was cut, in order.
    pub truncated: Vec<usize>,
}

/// One document of a [`Ranking`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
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

pub(crate) fn validate_items(field: &str, items: &[String]) -> Result<()> {
    if items.is_empty() {
        return Err(Error::invalid(field, "there are none"));
    }
    at_most(field, items.len(), MAX_ITEMS, "items")?;
    at_most(field, items.iter().map(String::len).sum(), MAX_TEXT_BYTES, "bytes")
}

pub(crate) fn validate_query(query: &str) -> Result<()> {
    at_most("query", query.len(), MAX_TEXT_BYTES, "bytes")?;
    if query.trim().is_empty() {
        return Err(Error::invalid("query", "it is empty"));
    }
    Ok(())
}

fn not_zero(field: &str, count: Option<usize>) -> Result<()> {
    if count == Some(0) { Err(Error::invalid(field, "it must be at least 1")) } else { Ok(()) }
}
