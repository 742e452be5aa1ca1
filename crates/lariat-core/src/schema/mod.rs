//! Checks JSON Schemas, and prepares them for validators and grammar compilers.

mod dialects;
mod enforceable;
mod one_of;
mod pattern;

pub use dialects::{modernized, without_annotations};
pub use enforceable::enforceable;
pub use pattern::Pattern;
use serde_json::{Map, Value, json};

use crate::{Error, Result};

type Object = Map<String, Value>;

const HOLD_ONE: [&str; 11] = [
    "items",
    "additionalItems",
    "additionalProperties",
    "contains",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const HOLD_LIST: [&str; 5] = ["items", "prefixItems", "allOf", "anyOf", "oneOf"];
const HOLD_MAP: [&str; 6] =
    ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
const RANGES: [(&str, &str); 4] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
];

/// Visits a schema and those inside it, each with its JSON pointer. `false` skips those inside.
pub fn walk(
    schema: &mut Value,
    path: &mut String,
    visit: &mut dyn FnMut(&mut Object, &str) -> Result<bool>,
) -> Result<()> {
    let Some(object) = schema.as_object_mut() else { return Ok(()) };
    if !visit(object, path)? {
        return Ok(());
    }
    let own = path.len();
    for (keyword, value) in object {
        let inner: Vec<(String, &mut Value)> = match value {
            Value::Array(list) if HOLD_LIST.contains(&keyword.as_str()) => list
                .iter_mut()
                .enumerate()
                .map(|(index, item)| (format!("/{index}"), item))
                .collect(),
            value if HOLD_ONE.contains(&keyword.as_str()) => vec![(String::new(), value)],
            Value::Object(map) if HOLD_MAP.contains(&keyword.as_str()) => map
                .iter_mut()
                .map(|(name, item)| {
                    (format!("/{}", name.replace('~', "~0").replace('/', "~1")), item)
                })
                .collect(),
            _ => Vec::new(),
        };
        for (step, item) in inner {
            path.extend(["/", keyword, &step]);
            walk(item, path, visit)?;
            path.truncate(own);
        }
    }
    Ok(())
}

/// Edits a schema and those inside it, the outer ones first.
pub fn edit(schema: &mut Value, mut change: impl FnMut(&mut Object)) {
    // Only a visit can fail, and this one does not.
    let _ = walk(schema, &mut String::new(), &mut |object, _| {
        change(object);
        Ok(true)
    });
}

/// Refuses the mistakes that a compiler would pass over, by leaving the property out.
pub(crate) fn check(field: &str, schema: &Value) -> Result<()> {
    if !schema.is_object() && *schema != true {
        return Err(Error::invalid(field, "a JSON Schema is an object"));
    }
    walk(&mut schema.clone(), &mut "#".into(), &mut |object, path| {
        let refuse = |keyword: &str, reason: String| {
            Err(Error::invalid(field, format!("{path}/{keyword} {reason}")))
        };
        for (least, most) in RANGES {
            let number = |keyword| object.get(keyword).and_then(Value::as_f64);
            if let Some((low, high)) =
                number(least).zip(number(most)).filter(|(low, high)| low > high)
            {
                return refuse(least, format!("is {low}, which is above {most}, {high}"));
            }
        }
        if object.get("enum").is_some_and(|choices| *choices == json!([])) {
            return refuse("enum", "is empty".into());
        }
        match object.get("$ref").and_then(Value::as_str) {
            Some(to)
                if to.starts_with("#/")
                    && !to.contains('%')
                    && schema.pointer(&to[1..]).is_none() =>
            {
                refuse("$ref", format!("points to {to}, which does not exist"))
            }
            _ => Ok(true),
        }
    })
}
