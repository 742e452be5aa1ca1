//! An object's fields, which are taken one by one. Any that is left over is refused by name, so
//! none can be ignored by mistake.

use std::fmt::Display;
use std::marker::PhantomData;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::refusal::Refusal;
use super::size::SizeLimits;
use super::without_bom;
use crate::Error;

/// A JSON object and its place in a request. A null field counts as absent.
pub struct Fields<E = Error> {
    path: String,
    map: Map<String, Value>,
    error: PhantomData<fn() -> E>,
}

impl<E: Refusal> Fields<E> {
    /// Reads a whole request. `name` is what an error calls it.
    pub fn parse(name: &str, json: &[u8], limits: SizeLimits) -> Result<Self, E> {
        limits.check(json).map_err(|reason| E::invalid(name, reason))?;
        serde_json::from_slice(without_bom(json))
            .map(Self::new)
            .map_err(|error| E::invalid(name, format!("it is not a JSON object: {error}")))
    }

    /// A whole request that is already parsed.
    pub fn new(map: Map<String, Value>) -> Self {
        Self { path: String::new(), map, error: PhantomData }
    }

    /// The object at `path` in a request.
    pub fn at(path: String, value: Value) -> Result<Self, E> {
        match value {
            Value::Object(map) => Ok(Self { path, ..Self::new(map) }),
            _ => Err(E::invalid(&path, "it must be an object")),
        }
    }

    /// This object's place in the request.
    pub fn place(&self) -> &str {
        &self.path
    }

    /// A field's place in the request.
    pub fn path(&self, name: &str) -> String {
        if self.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.path) }
    }

    /// An error for a field whose value is wrong.
    pub fn invalid(&self, name: &str, reason: impl Display) -> E {
        E::invalid(&self.path(name), reason)
    }

    /// An error for a field that cannot be honoured.
    pub fn unsupported(&self, name: &str, reason: impl Display) -> E {
        E::unsupported(&self.path(name), reason)
    }

    /// Whether a field is there, even as null, which in an update turns a setting off.
    pub fn has(&self, name: &str) -> bool {
        self.map.contains_key(name)
    }

    /// Looks at a field, which is still to be taken.
    pub fn peek(&self, name: &str) -> Option<&Value> {
        self.map.get(name).filter(|value| !value.is_null())
    }

    /// Takes a field of any type.
    pub fn value(&mut self, name: &str) -> Option<Value> {
        self.map.swap_remove(name).filter(|value| !value.is_null())
    }

    /// Takes a field that may be absent.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, E> {
        self.value(name).map(serde_path_to_error::deserialize).transpose().map_err(|error| {
            let within = match error.path().to_string() {
                whole if whole == "." => String::new(),
                item if item.starts_with('[') => item,
                member => format!(".{member}"),
            };
            E::mistyped(&self.path(name), &within, error.inner())
        })
    }

    /// Takes a field that must be there.
    pub fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, E> {
        self.take(name)?.ok_or_else(|| self.invalid(name, "it is missing"))
    }

    /// Takes a switch, which is off if it is absent.
    pub fn flag(&mut self, name: &str) -> Result<bool, E> {
        Ok(self.take(name)?.unwrap_or(false))
    }

    /// Takes a field that has several names, with the one that was used.
    pub fn take_any<T: DeserializeOwned + PartialEq>(
        &mut self,
        names: &[&'static str],
    ) -> Result<Option<(&'static str, T)>, E> {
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

    /// Takes one string or a list of them.
    pub fn strings(&mut self, name: &str) -> Result<Option<Vec<String>>, E> {
        let items = match self.value(name) {
            None => return Ok(None),
            Some(Value::Array(items)) => items,
            Some(one) => vec![one],
        };
        let strings = items.into_iter().map(|item| match item {
            Value::String(text) => Ok(text),
            _ => Err(self.invalid(name, "it must be a string or a list of strings")),
        });
        strings.collect::<Result<_, E>>().map(Some)
    }

    /// Takes an object that may be absent.
    pub fn object(&mut self, name: &str) -> Result<Option<Self>, E> {
        self.value(name).map(|value| Self::at(self.path(name), value)).transpose()
    }

    /// Takes an object that must be there.
    pub fn require_object(&mut self, name: &str) -> Result<Self, E> {
        self.object(name)?.ok_or_else(|| self.invalid(name, "it is missing"))
    }

    /// Takes a list of objects, reads each, and refuses what `read` leaves in it.
    pub fn list<T>(
        &mut self,
        name: &str,
        read: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        match self.value(name) {
            None => Ok(Vec::new()),
            Some(Value::Array(items)) => self.read_items(name, items, read),
            Some(_) => Err(self.invalid(name, "it must be a list")),
        }
    }

    /// Like [`list`](Self::list), for items that were already taken from the field `name`.
    pub fn read_items<T>(
        &self,
        name: &str,
        items: Vec<Value>,
        mut read: impl FnMut(&mut Self) -> Result<T, E>,
    ) -> Result<Vec<T>, E> {
        let read_one = |(index, item)| {
            let mut fields = Self::at(format!("{}[{index}]", self.path(name)), item)?;
            let value = read(&mut fields)?;
            fields.finish().map(|()| value)
        };
        items.into_iter().enumerate().map(read_one).collect()
    }

    /// Takes fields that have no effect, and tells the front end of those that hold anything.
    pub fn accept(&mut self, names: &[&str]) {
        for name in names {
            self.value(name).inspect(|value| self.note_ignored(name, value));
        }
    }

    /// Does the same with all that is left.
    pub fn accept_rest(&mut self) {
        self.take_rest().iter().for_each(|(name, value)| self.note_ignored(name, value));
    }

    fn note_ignored(&self, name: &str, value: &Value) {
        let is_empty = value.is_null()
            || value == ""
            || value.as_array().is_some_and(Vec::is_empty)
            || value.as_object().is_some_and(Map::is_empty);
        if !is_empty {
            E::note_ignored(&self.path(name));
        }
    }

    /// Takes a field that can be honoured only at these values.
    pub fn only(&mut self, name: &str, values: &[Value], reason: &str) -> Result<(), E> {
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

    /// Takes all that is left, for a reader that refuses unknown fields itself.
    pub fn take_rest(&mut self) -> Map<String, Value> {
        std::mem::take(&mut self.map)
    }

    /// Refuses a field that was not taken.
    pub fn finish(self) -> Result<(), E> {
        match self.map.iter().find(|(_, value)| !value.is_null()) {
            Some((name, _)) => Err(E::unknown(&self.path(name))),
            None => Ok(()),
        }
    }
}

#[test]
fn a_fault_is_named_by_its_place_in_the_request() {
    let limits = SizeLimits { bytes: 80, depth: 4, values: 8 };
    let read = |json: &str| -> Result<(), Error> {
        let mut request = Fields::<Error>::parse("body", json.as_bytes(), limits)?;
        request.list("items", |item| item.require::<Vec<u8>>("ids"))?;
        request.finish()
    };
    assert_eq!(read("\u{FEFF}{\"items\": [{\"ids\": [1]}], \"other\": null}"), Ok(()));
    for (json, field) in [
        (r#"{"items": [{"ids": [1, -1]}]}"#, "items[0].ids[1]"),
        (r#"{"items": [{"ids": []}, {}]}"#, "items[1].ids"),
        (r#"{"items": [{"ids": [], "id": 1}]}"#, "items[0].id"),
        (r#"{"item": []}"#, "item"),
        (r#"{"a": [[[[]]]]}"#, "body"),
        (r#"{"a": [1, 2, 3, 4, 5, 6, 7, 8]}"#, "body"),
        (&format!("{{}}{:80}", ""), "body"),
        ("[]", "body"),
    ] {
        let Err(Error::InvalidInput { field: named, .. }) = read(json) else { panic!("{json}") };
        assert_eq!(named, field);
    }
}
