//! Finds the `oneOf`s whose branches cannot overlap, which a grammar can treat as `anyOf`.
//!
//! The compiler sees that only for strings that are written in place. Real unions are also told
//! apart by numbers, and their branches are often references.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::{Object, edit};

/// Ends a chain of references that goes round in a circle.
const MAX_HOPS: usize = 16;
/// How many properties are tried as the one that tells objects apart.
const MAX_TAGS: usize = 16;

pub fn relax_disjoint(schema: &mut Value) {
    let root = schema.clone();
    // A reference into a `oneOf` would dangle once that is renamed.
    let mut is_pointed_into = false;
    edit(schema, |object| {
        let target = object.get("$ref").and_then(Value::as_str);
        is_pointed_into |= target.is_some_and(|target| target.contains("/oneOf/"));
    });
    edit(schema, |object| {
        if !is_pointed_into
            && !object.contains_key("anyOf")
            && let Some(branches) = disjoint_branches(object, &root)
        {
            object.shift_remove("oneOf");
            object.insert("anyOf".into(), branches.into());
        }
    });
}

/// The branches, narrowed where that is needed, if no value can then meet two of them.
fn disjoint_branches(object: &Object, root: &Value) -> Option<Vec<Value>> {
    let branches = object.get("oneOf")?.as_array()?;
    let (mut values, mut kinds_of_values) = (HashSet::new(), HashSet::new());
    let (mut kinds, mut objects) = (HashSet::new(), Vec::new());
    for (index, branch) in branches.iter().enumerate() {
        let branch = resolved(branch, root);
        if let Some(listed) = literals(branch) {
            kinds_of_values.extend(listed.iter().map(kind_of));
            are_new(listed, &mut values).then_some(())?;
            continue;
        }
        let kind = branch["type"].as_str().or(branch.get("properties").map(|_| "object"))?;
        let is_first = kinds.insert(if kind == "integer" { "number" } else { kind });
        if kind == "object" {
            objects.push((index, branch));
        } else if !is_first {
            return None;
        }
    }
    kinds.is_disjoint(&kinds_of_values).then_some(())?;
    // A branch without a type also allows every value that is not an object.
    let is_typed = |(_, branch): &(usize, &Value)| branch.get("type").is_some();
    (objects.len() == branches.len() || objects.iter().all(is_typed)).then_some(())?;

    let tag = if objects.len() > 1 { Some(json!(tag(&objects, root)?)) } else { None };
    let mut branches = branches.clone();
    for (index, branch) in &objects {
        let narrowed = branches[*index].as_object_mut()?;
        if branch.get("type").is_none() {
            narrowed.insert("type".into(), "object".into());
        }
        // Pydantic leaves a tag optional if it has a default, but without it two branches match.
        if let Some(tag) = &tag
            && !branch["required"].as_array().is_some_and(|names| names.contains(tag))
        {
            narrowed.entry("required").or_insert(json!([])).as_array_mut()?.push(tag.clone());
        }
    }
    Some(branches)
}

/// A property whose fixed values differ in every branch.
fn tag<'a>(objects: &[(usize, &'a Value)], root: &Value) -> Option<&'a str> {
    let is_fixed = |(_, property): &(&String, &Value)| literals(resolved(property, root)).is_some();
    let candidates = objects.first()?.1["properties"].as_object()?.iter().filter(is_fixed);
    candidates.take(MAX_TAGS).map(|(name, _)| name.as_str()).find(|name| {
        let mut seen = HashSet::new();
        objects.iter().all(|(_, branch)| {
            literals(resolved(&branch["properties"][name], root))
                .is_some_and(|listed| are_new(listed, &mut seen))
        })
    })
}

fn resolved<'a>(schema: &'a Value, root: &'a Value) -> &'a Value {
    let target = |schema: &&'a Value| root.pointer(schema["$ref"].as_str()?.strip_prefix('#')?);
    std::iter::successors(Some(schema), target).take(MAX_HOPS).last().unwrap_or(schema)
}

/// The only values that a schema allows, if it lists them and none is a list or an object.
fn literals(schema: &Value) -> Option<&[Value]> {
    let listed = schema.get("const").map(std::slice::from_ref);
    let listed = listed.or(schema["enum"].as_array().map(Vec::as_slice))?;
    listed.iter().all(|value| !value.is_array() && !value.is_object()).then_some(listed)
}

/// Numbers are compared by value, so `1` and `1.0` are one.
fn are_new(listed: &[Value], seen: &mut HashSet<Value>) -> bool {
    listed
        .iter()
        .all(|value| seen.insert(value.as_f64().map_or_else(|| value.clone(), Value::from)))
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
