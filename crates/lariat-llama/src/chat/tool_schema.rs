//! A tool's schema in the subset that llama.cpp's grammar writer reads.
//!
//! The template shows the model the same JSON, so it is changed only where llama.cpp would fail.

use lariat_core::schema::{Pattern, edit, modernized};
use serde_json::{Map, Value, json};

/// A pattern with more copies of an item is left to the check that a finished call gets.
const MAX_COPIES: usize = 1000;
/// The definition that stands for the whole schema, since `#` is not a reference that it follows.
const WHOLE: &str = "arguments";

pub fn readable(parameters: &Value) -> Value {
    let (mut schema, mut is_recursive) = (modernized(parameters), false);
    schema["type"] = "object".into();
    let mut name = WHOLE.to_owned();
    while schema["$defs"].get(&name).is_some() {
        name.push('_');
    }
    edit(&mut schema, |object| {
        spell_out_booleans(object);
        // It takes `items` for the whole list, even beside `prefixItems`.
        if object.contains_key("prefixItems") {
            object.shift_remove("items");
        }
        // It does not read these, and would forbid the properties that they allow.
        if object.contains_key("patternProperties") {
            object.insert("additionalProperties".into(), true.into());
        }
        // It lets any string through for a pattern that does not begin with an anchor.
        if let Some(Value::String(pattern)) = object.get_mut("pattern")
            && (Pattern::new(pattern).copies > MAX_COPIES || pattern.contains("[^]"))
        {
            *pattern = format!("(?:{pattern})");
        }
        // It reads these into 32 bits.
        object.retain(|keyword, bound| {
            !["maxLength", "maxItems"].contains(&keyword.as_str())
                || bound.as_i64().is_some_and(|bound| bound <= i32::MAX.into())
        });
        if let Some(target) = object.get_mut("$ref").filter(|target| *target == "#") {
            (*target, is_recursive) = (format!("#/$defs/{name}").into(), true);
        }
    });
    let whole = is_recursive.then(|| schema.clone());
    if let Some((whole, root)) = whole.zip(schema.as_object_mut())
        && let Value::Object(definitions) = root.entry("$defs").or_insert(json!({}))
    {
        definitions.insert(name, whole);
    }
    schema
}

/// `true` and `false` are schemas too, but llama.cpp wants an object in these places.
fn spell_out_booleans(object: &mut Map<String, Value>) {
    let spell = |part: &mut Value| match part {
        Value::Bool(true) => *part = json!({}),
        Value::Bool(false) => *part = json!({ "not": {} }),
        _ => {}
    };
    for (keyword, value) in object {
        match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(parts)) => {
                parts.values_mut().for_each(spell);
            }
            ("prefixItems" | "anyOf" | "oneOf" | "allOf", Value::Array(parts)) => {
                parts.iter_mut().for_each(spell);
            }
            ("items", part) => spell(part),
            _ => {}
        }
    }
}
