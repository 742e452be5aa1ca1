//! `/set`: the options that can change in the middle of a chat.

use lariat::TextOptions;
use serde_json::Value;

use crate::failure::{Failure, Result};

const OF_SAMPLING: [&str; 8] = [
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repeat_penalty",
    "frequency_penalty",
    "presence_penalty",
    "seed",
];
const OTHERS: [&str; 3] = ["max_tokens", "reasoning", "reasoning_budget"];

/// A line for each, with its value.
pub fn describe(options: &TextOptions) -> Result<String> {
    // Through text, since a `Value` would widen 0.2 to 0.20000000298.
    let text = serde_json::to_string(options).map_err(std::io::Error::from)?;
    let mut all: Value = serde_json::from_str(&text).map_err(std::io::Error::from)?;
    let line = |name: &&str| match place(&mut all, name) {
        Some(Value::Null) | None => format!("{name} default"),
        Some(Value::Bool(is_on)) => format!("{name} {}", if *is_on { "on" } else { "off" }),
        Some(value) => format!("{name} {value}"),
    };
    Ok(Vec::from_iter(OF_SAMPLING.iter().chain(&OTHERS).map(line)).join("\n"))
}

/// The options with `NAME VALUE` applied. The name may be written as its flag is.
pub fn changed(options: &TextOptions, setting: &str) -> Result<TextOptions> {
    let (name, given) = setting.split_once([' ', '=']).unwrap_or((setting, ""));
    let (name, given) =
        (name.trim_start_matches('-').replace('-', "_"), given.trim_matches([' ', '=']));
    let mut all = serde_json::to_value(options).map_err(std::io::Error::from)?;
    let field = place(&mut all, &name).ok_or_else(|| {
        Failure::Usage(format!("/set takes {} or {}", OF_SAMPLING.join(", "), OTHERS.join(", ")))
    })?;
    let kind = if name == "reasoning" { "on, off" } else { "a number" };
    let wrong = || Failure::Usage(format!("{name} cannot be {given:?}: give {kind} or default"));
    *field = match given {
        "default" => Value::Null,
        "on" | "off" => (given == "on").into(),
        _ => given
            .parse::<u64>()
            .map(Value::from)
            .ok()
            .or_else(|| {
                given.parse::<f64>().ok().filter(|number| number.is_finite()).map(Value::from)
            })
            .ok_or_else(wrong)?,
    };
    let options: TextOptions = serde_json::from_value(all).map_err(|_| wrong())?;
    Ok(options.validate().map(|()| options)?)
}

fn place<'a>(options: &'a mut Value, name: &str) -> Option<&'a mut Value> {
    match name {
        _ if OF_SAMPLING.contains(&name) => Some(&mut options["sampling"][name]),
        _ => OTHERS.contains(&name).then(|| &mut options[name]),
    }
}
