//! Spells JSON as Python's `json.dumps(value, ensure_ascii=False)`, which Laya was trained on.

use std::borrow::Cow;

use serde_json::Value;

/// A string as it is, and any other value as JSON text.
pub fn text_of(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(
        || {
            let mut text = String::new();
            write(value, &mut text);
            text.into()
        },
        Cow::from,
    )
}

/// Requests are limited in depth, which bounds the recursion.
fn write(value: &Value, text: &mut String) {
    let comma = |index| if index == 0 { "" } else { ", " };
    match value {
        Value::Array(items) => {
            text.push('[');
            for (index, item) in items.iter().enumerate() {
                text.push_str(comma(index));
                write(item, text);
            }
            text.push(']');
        }
        Value::Object(members) => {
            text.push('{');
            for (index, (key, item)) in members.iter().enumerate() {
                text.push_str(&format!("{}{}: ", comma(index), Value::from(key.as_str())));
                write(item, text);
            }
            text.push('}');
        }
        _ => match value.as_f64().filter(|_| value.is_f64()) {
            Some(number) => text.push_str(&float(number)),
            None => text.push_str(&value.to_string()),
        },
    }
}

/// Rust turns to an exponent where Python does, but writes it without a plus or a second digit.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    let parts =
        text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    parts.map(|(digits, power)| format!("{digits}e{power:+03}")).unwrap_or(text)
}
