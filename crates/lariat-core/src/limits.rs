//! Size limits that several kinds of input share.

use serde_json::Value;

use crate::{Error, Result};

/// The most text in one request: about two million tokens.
pub const MAX_TEXT_BYTES: usize = 8 << 20;
/// The most log probabilities in one reply, those of the likeliest tokens included. They take 100 MB.
pub const MAX_REPLY_LOGPROBS: usize = 1 << 20;
/// Far above any real schema, and below what any parser on the way would refuse.
const MAX_JSON_DEPTH: usize = 100;
/// The most texts or documents in one request. Their vectors can take a gigabyte.
const MAX_TEXTS: usize = 1 << 16;

pub(crate) fn at_most(field: &str, count: usize, most: usize, unit: &str) -> Result<()> {
    if count > most {
        return Err(Error::invalid(field, format!("{count} {unit} is above the limit of {most}")));
    }
    Ok(())
}

/// Roughly the bytes of a JSON value. One that is nested too deeply is refused as `field`.
pub(crate) fn json_size(field: &str, value: &Value) -> Result<usize> {
    let (mut bytes, mut unvisited) = (0, vec![(value, 1)]);
    while let Some((value, depth)) = unvisited.pop() {
        at_most(field, depth, MAX_JSON_DEPTH, "levels of nesting")?;
        bytes += 2 + value.as_str().map_or(0, str::len);
        unvisited.extend(value.as_array().into_iter().flatten().map(|item| (item, depth + 1)));
        for (key, item) in value.as_object().into_iter().flatten() {
            bytes += key.len();
            unvisited.push((item, depth + 1));
        }
    }
    Ok(bytes)
}

pub(crate) fn not_zero(field: &str, count: Option<usize>) -> Result<()> {
    if count == Some(0) { Err(Error::invalid(field, "it must be at least 1")) } else { Ok(()) }
}

/// Checks a list of texts to embed or rank.
pub(crate) fn check_texts(field: &str, texts: &[String]) -> Result<()> {
    if texts.is_empty() {
        return Err(Error::invalid(field, "there are none"));
    }
    at_most(field, texts.len(), MAX_TEXTS, "items")?;
    at_most(field, texts.iter().map(String::len).sum(), MAX_TEXT_BYTES, "bytes")
}
