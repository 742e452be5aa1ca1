//! A request's fields, which are taken one by one. Any that is left over is refused by name, so
//! none can be ignored by mistake.

use std::fmt::Display;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::error::{ApiError, Result};

/// Above the library's limit for a schema plus the levels around one, and below serde_json's.
const MAX_DEPTH: usize = 120;
/// A parsed value takes about 70 bytes, however few it is written in.
const MAX_VALUES: usize = 1_000_000;

/// Fields that change no output, on any route.
const BOOKKEEPING: [&str; 8] = [
    "user",
    "metadata",
    "store",
    "service_tier",
    "safety_identifier",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
];

/// A JSON object and its place in the request. A null field counts as absent.
pub struct Fields {
    path: String,
    map: Map<String, Value>,
}

impl<S: Send + Sync> FromRequest<S> for Fields {
    type Rejection = ApiError;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let body = Bytes::from_request(request, state)
            .await
            .map_err(|error| ApiError::invalid("body", error))?;
        Self::from_json(&body)
    }
}

/// Bounds the tree before it is built.
fn check_size(json: &[u8]) -> Result {
    let (mut depth, mut values, mut in_string) = (0_usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (in_string, byte) {
            (_, b'"') => in_string = !in_string,
            (true, b'\\') => drop(bytes.next()),
            (false, b'[' | b'{') => (depth, values) = (depth + 1, values + 1),
            (false, b']' | b'}') => depth = depth.saturating_sub(1),
            (false, b',') => values += 1,
            _ => continue,
        }
        if depth > MAX_DEPTH {
            return Err(ApiError::invalid(
                "body",
                format!("its nesting is above the limit of {MAX_DEPTH} levels"),
            ));
        }
        if values > MAX_VALUES {
            return Err(ApiError::invalid(
                "body",
                format!("it is above the limit of {MAX_VALUES} JSON values"),
            ));
        }
    }
    Ok(())
}

impl Fields {
    pub fn from_json(body: &[u8]) -> Result<Self> {
        let json = body.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(body);
        check_size(json)?;
        let map = serde_json::from_slice(json).map_err(|error| {
            ApiError::invalid("body", format!("it is not a JSON object: {error}"))
        })?;
        Ok(Self::of_request(map))
    }

    pub fn of_request(map: Map<String, Value>) -> Self {
        let mut fields = Self { path: String::new(), map };
        fields.accept(&BOOKKEEPING);
        fields
    }

    pub fn at(path: String, value: Value) -> Result<Self> {
        match value {
            Value::Object(map) => Ok(Self { path, map }),
            _ => Err(ApiError::invalid(path, "it must be an object")),
        }
    }

    pub fn path(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) }
    }

    pub fn invalid(&self, name: &str, reason: impl Display) -> ApiError {
        ApiError::invalid(self.path(name), reason)
    }

    pub fn unsupported(&self, name: &str, reason: impl Display) -> ApiError {
        ApiError::unsupported(self.path(name), reason)
    }

    pub fn value(&mut self, name: &str) -> Option<Value> {
        self.map.swap_remove(name).filter(|value| !value.is_null())
    }

    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        self.value(name)
            .map(serde_json::from_value)
            .transpose()
            .map_err(|error| self.invalid(name, error))
    }

    pub fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| self.invalid(name, "it is missing"))
    }

    pub fn flag(&mut self, name: &str) -> Result<bool> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    /// A field that has several names, with the one that was used.
    pub fn take_any<T: DeserializeOwned + PartialEq>(
        &mut self,
        names: &[&'static str],
    ) -> Result<Option<(&'static str, T)>> {
        let mut found: Option<(&str, T)> = None;
        for name in names {
            match (&found, self.take(name)?) {
                (None, Some(value)) => found = Some((name, value)),
                (Some((other, first)), Some(value)) if *first != value => {
                    return Err(self.invalid(name, format!("it contradicts {other}")));
                }
                _ => {}
            }
        }
        Ok(found)
    }

    /// One string or a list of them.
    pub fn strings(&mut self, name: &str) -> Result<Option<Vec<String>>> {
        let items = match self.value(name) {
            None => return Ok(None),
            Some(Value::Array(items)) => items,
            Some(one) => vec![one],
        };
        let strings = items.into_iter().map(|item| match item {
            Value::String(text) => Ok(text),
            _ => Err(self.invalid(name, "it must be a string or a list of strings")),
        });
        strings.collect::<Result<_>>().map(Some)
    }

    pub fn object(&mut self, name: &str) -> Result<Option<Self>> {
        self.value(name).map(|value| Self::at(self.path(name), value)).transpose()
    }

    pub fn require_object(&mut self, name: &str) -> Result<Self> {
        self.object(name)?.ok_or_else(|| self.invalid(name, "it is missing"))
    }

    /// Reads each object of a list, and refuses what `read` leaves in it.
    pub fn list<T>(
        &mut self,
        name: &str,
        read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        match self.value(name) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => self.read_items(name, items, read),
            Some(_) => Err(self.invalid(name, "it must be a list")),
        }
    }

    pub fn read_items<T>(
        &self,
        name: &str,
        items: Vec<Value>,
        mut read: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let read_one = |(index, item)| {
            let mut fields = Self::at(format!("{}[{index}]", self.path(name)), item)?;
            let value = read(&mut fields)?;
            fields.finish().map(|()| value)
        };
        items.into_iter().enumerate().map(read_one).collect()
    }

    /// Takes fields that change no output.
    pub fn accept(&mut self, names: &[&str]) {
        names.iter().for_each(|name| drop(self.value(name)));
    }

    /// Takes a field that can be honoured only at these values.
    pub fn only(&mut self, name: &str, values: &[Value], reason: &str) -> Result {
        let same = |given: &Value, value: &Value| {
            given == value || given.as_f64().is_some_and(|number| value.as_f64() == Some(number))
        };
        match self.value(name) {
            Some(given) if !values.iter().any(|value| same(&given, value)) => {
                Err(self.unsupported(name, reason))
            }
            _ => Ok(()),
        }
    }

    /// What is left, for a reader that refuses unknown fields itself.
    pub fn into_rest(self) -> Value {
        self.map.into()
    }

    pub fn finish(self) -> Result {
        match self.map.iter().find(|(_, value)| !value.is_null()) {
            Some((name, _)) => Err(self.unsupported(name, "this server has no such option here")),
            None => Ok(()),
        }
    }
}
