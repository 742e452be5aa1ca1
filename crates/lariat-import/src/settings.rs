//! Typed access to a JSON settings file, with errors that name the file and the key.

use std::fmt::Display;
use std::path::PathBuf;

use lariat_core::{Error, Result};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::damage::damaged;

/// One JSON object. A key set to `null` reads as absent.
pub struct Settings {
    file: PathBuf,
    values: Map<String, Value>,
}

impl Settings {
    pub fn new(file: PathBuf, values: Map<String, Value>) -> Self {
        Self { file, values }
    }

    /// Whether the key is written at all, even as `null`.
    pub fn mentions(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.values.keys().map(String::as_str).filter(|key| self.raw(key).is_some())
    }

    pub fn raw(&self, key: &str) -> Option<&Value> {
        self.values.get(key).filter(|value| !value.is_null())
    }

    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.raw(key).map(T::deserialize).transpose().map_err(|error| self.wrong(key, error))
    }

    pub fn require<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.get(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn flag(&self, key: &str) -> Result<bool> {
        Ok(self.get(key)?.unwrap_or(false))
    }

    /// A whole number from 1 to `max`.
    pub fn count(&self, key: &str, max: u32) -> Result<Option<u32>> {
        match self.get::<u32>(key)? {
            Some(count) if count == 0 || count > max => {
                Err(self.wrong(key, format!("{count} is not between 1 and {max}")))
            }
            count => Ok(count),
        }
    }

    pub fn require_count(&self, key: &str, max: u32) -> Result<u32> {
        self.count(key, max)?.ok_or_else(|| self.missing(key))
    }

    /// A finite number above zero.
    pub fn positive(&self, key: &str) -> Result<Option<f32>> {
        match self.get::<f32>(key)? {
            Some(number) if !(number.is_finite() && number > 0.0) => {
                Err(self.wrong(key, format!("{number} is not a finite number above zero")))
            }
            number => Ok(number),
        }
    }

    pub fn require_positive(&self, key: &str) -> Result<f32> {
        self.positive(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn section(&self, key: &str) -> Result<Option<Settings>> {
        Ok(self.get(key)?.map(|values| Self::new(self.file.clone(), values)))
    }

    pub fn require_section(&self, key: &str) -> Result<Settings> {
        self.section(key)?.ok_or_else(|| self.missing(key))
    }

    pub fn with_defaults<const N: usize>(
        mut self,
        defaults: [(&str, impl Into<Value>); N],
    ) -> Self {
        for (key, value) in defaults {
            self.values.entry(key).or_insert(value.into());
        }
        self
    }

    /// Refuses a setting that is present with any value but the one that has no effect.
    pub fn only(&self, key: &str, neutral: impl Into<Value>) -> Result<()> {
        let neutral = neutral.into();
        let same_number = |value: &Value| value.is_number() && value.as_f64() == neutral.as_f64();
        match self.raw(key) {
            Some(value) if *value != neutral && !same_number(value) => Err(self.refuse(key)),
            _ => Ok(()),
        }
    }

    /// The error for a valid setting that the imported model would not honour.
    pub fn refuse(&self, key: &str) -> Error {
        let value = self.raw(key).filter(|value| !value.is_array() && !value.is_object());
        let setting = value.map_or_else(|| key.to_owned(), |value| format!("{key} = {value}"));
        let file = self.file.file_name().unwrap_or_default().display();
        Error::unsupported(
            format!("importing `{setting}` from {file}"),
            "the imported model would compute something else; use a GGUF build of this model",
        )
    }

    pub fn wrong(&self, key: &str, cause: impl Display) -> Error {
        damaged(&self.file, format!("`{key}`: {cause}"))
    }

    fn missing(&self, key: &str) -> Error {
        damaged(&self.file, format!("`{key}` is missing"))
    }
}
