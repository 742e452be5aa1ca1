//! Narrows a schema to what a grammar compiler can enforce.

use serde_json::{Value, json};

use super::{Object, Pattern, edit, modernized, one_of, walk, without_annotations};
use crate::{Error, Result};

/// No context-free grammar can hold a value to these.
const UNENFORCEABLE: [&str; 12] = [
    "not",
    "if",
    "uniqueItems",
    "contains",
    "propertyNames",
    "dependencies",
    "dependentRequired",
    "dependentSchemas",
    "unevaluatedItems",
    "unevaluatedProperties",
    "$dynamicRef",
    "$recursiveRef",
];
const STRING_FORMATS: [&str; 10] =
    ["date-time", "date", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid", "uri"];
/// Pydantic's and OpenAPI's hints on how to use a string, which any string meets.
const HINT_FORMATS: [&str; 5] = ["password", "binary", "path", "file-path", "directory-path"];
/// The compiler's own dates allow the year 0, 29 February in any year, and leap seconds at any time.
const REAL_DATE: &str = concat!(
    "^(([1-9]...|0[1-9]..|00[1-9].|000[1-9])-(0[13-9]-..|1.-..|02-([01].|2[0-8]))",
    "|(..(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)(.......[0-5].*)?$",
);

/// A schema that a grammar can enforce in full, and whose values are all valid under `schema`.
///
/// With `strict`, a keyword that stands in the way is refused. Without, it is dropped, and the
/// caller must validate the value afterwards.
pub fn enforceable(schema: &Value, strict: bool) -> Result<Value> {
    let mut schema =
        if schema.is_object() { without_annotations(modernized(schema)) } else { json!({}) };
    let mut merges_objects = false;
    walk(&mut schema, &mut "#".into(), &mut |object, path| {
        let refuse = |what: String| {
            Err(Error::unsupported("format", format!("no grammar can enforce {path}/{what}")))
        };
        drop_idle_keywords(object);
        respell_patterns(object, strict);
        if let Some(keyword) =
            UNENFORCEABLE.iter().find(|keyword| strict && object.contains_key(**keyword))
        {
            return refuse(keyword.to_string());
        }
        object.retain(|keyword, _| {
            !UNENFORCEABLE.contains(&keyword.as_str())
                && !["then", "else", "x-guidance"].contains(&keyword.as_str())
        });
        match object.get("format").and_then(Value::as_str).map(str::to_owned) {
            Some(format)
                if format.starts_with("date") && STRING_FORMATS.contains(&format.as_str()) =>
            {
                object.entry("pattern").or_insert(REAL_DATE.into());
            }
            Some(format) if !STRING_FORMATS.contains(&format.as_str()) => {
                // Zod gives its own formats together with a pattern that spells them out.
                let is_met =
                    HINT_FORMATS.contains(&format.as_str()) || object.contains_key("pattern");
                if strict && allows_strings(object) && !is_met {
                    return refuse(format!("format ({format})"));
                }
                bound_integer(object, &format);
                object.shift_remove("format");
            }
            _ => {}
        }
        let branches =
            ["anyOf", "oneOf", "$ref"].iter().any(|keyword| object.contains_key(*keyword));
        let shapes = ["properties", "required", "minProperties"]
            .iter()
            .any(|keyword| object.contains_key(*keyword));
        merges_objects |= branches && shapes
            || object
                .get("allOf")
                .and_then(Value::as_array)
                .is_some_and(|all| shapes || all.len() > 1);
        Ok(true)
    })?;
    // Where two schemas describe one object, closing either would rule out the other's properties.
    if !merges_objects {
        edit(&mut schema, close);
    }
    one_of::relax_disjoint(&mut schema);
    Ok(schema)
}

/// Generators write these forms, which rule out no value, or every value.
fn drop_idle_keywords(object: &mut Object) {
    object.retain(|keyword, value| match keyword.as_str() {
        "uniqueItems" => *value != false,
        "propertyNames" => *value != json!({ "type": "string" }),
        _ => true,
    });
    if let Some(Value::Array(branches)) = object.get_mut("anyOf") {
        // This is how Zod writes `undefined`.
        branches.retain(|branch| *branch != json!({ "not": {} }));
    }
}

/// A strict schema keeps a lookaround, so that the compiler refuses it with its reason.
fn respell_patterns(object: &mut Object, strict: bool) {
    let respelled = |source: &str| {
        Some(Pattern::new(source)).filter(|it| strict || !it.looks_around).map(|it| it.source)
    };
    match object.get("pattern").and_then(Value::as_str).map(respelled) {
        Some(Some(source)) => object["pattern"] = source.into(),
        Some(None) => drop(object.shift_remove("pattern")),
        None => {}
    }
    if let Some(Value::Object(members)) = object.get_mut("patternProperties") {
        let all: Option<Object> =
            members.iter().map(|(key, part)| Some((respelled(key)?, part.clone()))).collect();
        match all {
            Some(all) => *members = all,
            None => object.retain(|keyword, _| {
                !["patternProperties", "additionalProperties"].contains(&keyword.as_str())
            }),
        }
    }
}

fn allows_strings(object: &Object) -> bool {
    let kind = object.get("type");
    kind.is_none_or(|kind| {
        *kind == "string" || kind.as_array().is_some_and(|kinds| kinds.contains(&"string".into()))
    })
}

/// Spells out the range of a format such as `uint32`, as far as JSON numbers are exact.
fn bound_integer(object: &mut Object, format: &str) {
    let Some((sign @ ("" | "u"), bits)) = format.split_once("int") else { return };
    let bits = bits.parse().unwrap_or(64_u32).clamp(2, 53) - u32::from(sign.is_empty());
    let (least, most) = (if sign.is_empty() { -(1_i64 << bits) } else { 0 }, (1_i64 << bits) - 1);
    object.entry("minimum").or_insert(least.into());
    object.entry("maximum").or_insert(most.into());
}

/// A schema that lists properties and says nothing of others allows any, which models then invent.
fn close(object: &mut Object) {
    let Some(listed) =
        object.get("properties").and_then(Value::as_object).filter(|listed| !listed.is_empty())
    else {
        return;
    };
    let mut required = object
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    if required.all(|name| listed.contains_key(name)) && !object.contains_key("minProperties") {
        object.entry("additionalProperties").or_insert(false.into());
    }
}
