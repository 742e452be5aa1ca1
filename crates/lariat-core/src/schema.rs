//! Checks JSON Schemas, and prepares them for a grammar compiler.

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
const HOLD_MAP: [&str; 5] =
    ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const RANGES: [(&str, &str); 4] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
];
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
/// The compiler's own dates allow the year 0, 29 February in any year, and leap seconds at any time.
const REAL_DATE: &str = concat!(
    "^(([1-9]...|0[1-9]..|00[1-9].|000[1-9])-(0[13-9]-..|1.-..|02-([01].|2[0-8]))",
    "|(..(0[48]|[2468][048]|[13579][26])|(0[48]|[2468][048]|[13579][26])00)-02-29)(.......[0-5].*)?$",
);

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

/// A schema that a grammar can enforce in full, and whose values are all valid under `schema`.
///
/// With `strict`, a keyword that stands in the way is refused. Without, it is dropped, and the
/// caller must validate the value afterwards.
pub fn enforceable(schema: &Value, strict: bool) -> Result<Value> {
    let mut schema = if schema.is_object() { schema.clone() } else { json!({}) };
    let mut merges_objects = false;
    walk(&mut schema, &mut "#".into(), &mut |object, path| {
        let refuse = |what: String| {
            Err(Error::unsupported(
                format!("{path}/{what} in the schema"),
                "no grammar can enforce it",
            ))
        };
        if object.get("uniqueItems") == Some(&false.into()) {
            object.shift_remove("uniqueItems");
        }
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
                if strict && allows_strings(object) {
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
        walk(&mut schema, &mut String::new(), &mut |object, _| {
            close(object);
            Ok(true)
        })?;
    }
    Ok(schema)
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
