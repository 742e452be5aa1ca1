//! Reads a caller's JSON, and names the field at fault.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::status::{Failure, Result};

/// Room for the library's 8 MiB of text with every byte escaped. Media goes in buffers.
const MAX_BYTES: usize = 64 << 20;

pub type Object = Map<String, Value>;

pub fn object(name: &str, json: &str) -> Result<Object> {
    if json.len() > MAX_BYTES {
        let reason = format!("{} bytes is above the limit of {MAX_BYTES}", json.len());
        return Err(Failure::invalid(name, reason));
    }
    serde_json::from_str(json.trim_start_matches('\u{FEFF}'))
        .map_err(|error| Failure::invalid(name, format!("it is not a JSON object: {error}")))
}

/// An object whose fields are taken one by one. Any that is left over is refused.
pub struct Fields(pub Object);

impl Fields {
    /// A field that may be absent or null.
    pub fn or_default<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        self.take(name).map_or_else(|| Ok(T::default()), |value| typed(name, value))
    }

    pub fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        typed(name, self.take(name).ok_or_else(|| Failure::invalid(name, "it is missing"))?)
    }

    pub fn finish(&self) -> Result {
        let stranger = self.0.keys().next();
        stranger.map_or(Ok(()), |name| Err(Failure::invalid(name, "there is no such field here")))
    }

    fn take(&mut self, name: &str) -> Option<Value> {
        self.0.remove(name).filter(|value| !value.is_null())
    }
}

fn typed<T: DeserializeOwned>(name: &str, value: Value) -> Result<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = error.path().to_string();
        let field = match path.as_str() {
            "." => name.to_owned(),
            indexed if indexed.starts_with('[') => format!("{name}{indexed}"),
            member => format!("{name}.{member}"),
        };
        Failure::invalid(field, error.inner())
    })
}
