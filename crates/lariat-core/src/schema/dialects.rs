//! Rewrites the dialects that clients send (drafts 3 to 7, OpenAPI 3.0, Gemini's) as draft 2020-12.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Object, edit, walk};

/// Keywords that say nothing about a value. Validators refuse one whose form is not their draft's.
const ANNOTATIONS: [&str; 10] = [
    "$schema",
    "$comment",
    "id",
    "title",
    "description",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
];

/// A schema with the same meaning, in the keywords of draft 2020-12.
pub fn modernized(original: &Value) -> Value {
    let mut schema = original.clone();
    edit(&mut schema, |object| {
        // Serializers write a field that is not set as null.
        object.retain(|keyword, value| {
            !value.is_null() || ["const", "default"].contains(&keyword.as_str())
        });
        types(object);
        exclusive_bounds(object);
        tuples(object);
        required(object);
        if let Some(Value::String(target)) = object.get_mut("$ref") {
            *target = retargeted(target, original);
        }
        // Before draft 2019-09, an id could name a place within the document.
        if let Some(name) = object.get("$id").and_then(|id| id.as_str()?.strip_prefix('#')) {
            if name.starts_with(|first: char| first.is_ascii_alphabetic()) && !name.contains('/') {
                object.insert("$anchor".into(), name.into());
            }
            object.shift_remove("$id");
        }
    });
    open_intersections(&mut schema);
    schema
}

/// The part of a schema that decides which values are valid.
pub fn without_annotations(mut schema: Value) -> Value {
    edit(&mut schema, |object| {
        object.retain(|keyword, _| !ANNOTATIONS.contains(&keyword.as_str()))
    });
    schema
}

fn types(object: &mut Object) {
    match object.get_mut("type") {
        Some(Value::String(kind)) if kind == "any" => drop(object.shift_remove("type")),
        Some(Value::String(kind)) => kind.make_ascii_lowercase(),
        Some(Value::Array(kinds)) => drop_repeats(kinds),
        _ => {}
    }
    if object.get("nullable") == Some(&true.into())
        && let Some(kind) =
            object.get_mut("type").filter(|kind| kind.is_string() && *kind != "null")
    {
        *kind = json!([kind, "null"]);
    }
}

/// In draft 4, `exclusiveMinimum` is a switch on `minimum`.
fn exclusive_bounds(object: &mut Object) {
    for (bound, exclusive) in [("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")] {
        if let Some(is_on) = object.get(exclusive).and_then(Value::as_bool) {
            match is_on.then(|| object.shift_remove(bound)).flatten() {
                Some(limit) => object[exclusive] = limit,
                None => drop(object.shift_remove(exclusive)),
            }
        }
    }
}

fn tuples(object: &mut Object) {
    let others = object.shift_remove("additionalItems");
    if object.get("items").is_some_and(Value::is_array) {
        let listed = object.shift_remove("items").filter(|listed| *listed != json!([]));
        object.extend(listed.map(|listed| ("prefixItems".to_owned(), listed)));
        object.extend(others.map(|others| ("items".to_owned(), others)));
    }
}

/// In draft 3, each property says for itself whether it is required.
fn required(object: &mut Object) {
    if object.get("required").is_some_and(Value::is_boolean) {
        object.shift_remove("required");
    }
    // PHP and Lua write an empty object as an empty list.
    if let Some(listed) = object.get_mut("properties").filter(|listed| **listed == json!([])) {
        *listed = json!({});
    }
    let listed = object.get("properties").and_then(Value::as_object).into_iter().flatten();
    let marked: Vec<Value> = listed
        .filter(|(_, property)| property["required"] == true)
        .map(|(name, _)| name.as_str().into())
        .collect();
    if !marked.is_empty() {
        object.entry("required").or_insert(json!([]));
    }
    if let Some(Value::Array(names)) = object.get_mut("required") {
        names.extend(marked);
        drop_repeats(names);
    }
}

/// zod-to-json-schema can write an intersection as an `allOf` in which one object forbids the
/// properties that another requires. No value meets that, so the first is opened, as was meant.
fn open_intersections(schema: &mut Value) {
    let mut intersections = Vec::new();
    // Only a visit can fail, and this one does not.
    let _ = walk(schema, &mut String::new(), &mut |object, path| {
        intersections.extend(object.contains_key("allOf").then(|| format!("{path}/allOf")));
        Ok(true)
    });
    let mut opened = Vec::new();
    for path in intersections {
        let branches = schema.pointer(&path).and_then(Value::as_array).into_iter().flatten();
        let target = |branch: &Value| schema.pointer(branch["$ref"].as_str()?.strip_prefix('#')?);
        let branches: Vec<_> = branches.map(|branch| target(branch).unwrap_or(branch)).collect();
        let required = branches.iter().filter_map(|branch| branch["required"].as_array()).flatten();
        let required: HashSet<_> = required.filter_map(Value::as_str).collect();
        for (index, &branch) in branches.iter().enumerate() {
            if branch["additionalProperties"] == false
                && branch.get("patternProperties").is_none()
                && required.iter().any(|name| branch["properties"].get(name).is_none())
            {
                let mut open = branch.clone();
                open["additionalProperties"] = true.into();
                opened.push((format!("{path}/{index}"), open));
            }
        }
    }
    for (path, open) in opened {
        if let Some(branch) = schema.pointer_mut(&path) {
            *branch = open;
        }
    }
}

fn drop_repeats(names: &mut Vec<Value>) {
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
}

/// A reference into a tuple follows it to its new keywords.
fn retargeted(target: &str, original: &Value) -> String {
    let Some(pointer) = target.strip_prefix("#/") else { return target.to_owned() };
    let (mut place, mut renamed) = (Some(original), String::from("#"));
    for step in pointer.split('/') {
        let is_tuple = place.is_some_and(|place| place["items"].is_array());
        renamed.push('/');
        renamed += match step {
            "items" if is_tuple => "prefixItems",
            "additionalItems" if is_tuple => "items",
            _ => step,
        };
        place = place.and_then(|place| place.pointer(&format!("/{step}")));
    }
    renamed
}
