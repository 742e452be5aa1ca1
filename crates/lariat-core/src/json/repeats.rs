//! Finds a name that appears twice in a JSON object. Reading into a `Value` keeps only the last.

use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::without_bom;
use crate::{Error, Result};

/// A JSON value, with the first name that it repeats.
pub struct Unrepeated {
    value: Value,
    /// The name, and then the keys that lead to its object, from the innermost.
    repeat: Option<Vec<String>>,
}

impl Unrepeated {
    pub fn checked(self) -> Result<Value> {
        let Some([name, keys @ ..]) = self.repeat.as_deref() else { return Ok(self.value) };
        let path = keys.iter().rev().map(String::as_str).collect::<Vec<_>>().join(".");
        let field = if path.is_empty() { name } else { &path };
        Err(Error::invalid(field, format!("{name:?} appears twice")))
    }
}

/// Refuses JSON text that repeats a name, for callers that go on to read it as a `Value`.
pub fn refuse_repeats(json: &[u8]) -> Result<()> {
    let read = serde_json::from_slice::<Unrepeated>(without_bom(json));
    read.map_err(|error| Error::invalid("request", error))?.checked().map(drop)
}

impl<'de> Deserialize<'de> for Unrepeated {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Reader)
    }
}

struct Reader;

fn scalar<E>(value: impl Into<Value>) -> Result<Unrepeated, E> {
    Ok(Unrepeated { value: value.into(), repeat: None })
}

impl<'de> Visitor<'de> for Reader {
    type Value = Unrepeated;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E>(self) -> Result<Unrepeated, E> {
        scalar(())
    }

    fn visit_none<E>(self) -> Result<Unrepeated, E> {
        scalar(())
    }

    fn visit_some<D: Deserializer<'de>>(self, from: D) -> Result<Unrepeated, D::Error> {
        from.deserialize_any(self)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Unrepeated, E> {
        scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Unrepeated, E> {
        scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Unrepeated, E> {
        scalar(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Unrepeated, E> {
        scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Unrepeated, E> {
        scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Unrepeated, A::Error> {
        let (mut items, mut repeat) = (Vec::new(), None);
        while let Some(item) = list.next_element::<Unrepeated>()? {
            repeat =
                repeat.or(item.repeat.map(|path| [path, vec![items.len().to_string()]].concat()));
            items.push(item.value);
        }
        Ok(Unrepeated { value: items.into(), repeat })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Unrepeated, A::Error> {
        let (mut members, mut repeat) = (Map::new(), None);
        while let Some((key, member)) = object.next_entry::<String, Unrepeated>()? {
            let path = if members.contains_key(&key) { Some(Vec::new()) } else { member.repeat };
            repeat = repeat.or(path.map(|path| [path, vec![key.clone()]].concat()));
            members.insert(key, member.value);
        }
        Ok(Unrepeated { value: members.into(), repeat })
    }
}
