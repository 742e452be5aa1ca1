//! Tools as the model sees them, and the calls that it makes.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::limits::{at_most, json_size};
use crate::{Error, Result};

const MAX_TOOLS: usize = 512;
const MAX_NAME_BYTES: usize = 128;

/// A function that the model may ask to have called.
///
/// ```
/// # use lariat_core as lariat;
/// use lariat::{TextOptions, Tool, ToolChoice};
///
/// let arguments = serde_json::json!({"type": "object", "properties": {"city": {"type": "string"}}});
/// let weather = Tool::new("weather", "Gives a city's weather.", arguments);
/// let options = TextOptions::new().tool(weather).tool_choice(ToolChoice::Required);
/// assert!(options.validate().is_ok());
/// ```
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Tool {
    /// Up to 128 ASCII letters, digits, dots, dashes and underscores.
    pub name: String,
    /// What it does, and when to use it.
    pub description: String,
    /// The JSON Schema of its arguments, which are an object.
    pub parameters: Value,
}

impl Tool {
    /// A tool whose arguments follow the JSON Schema `parameters`.
    pub fn new(name: impl Into<String>, description: impl Into<String>, parameters: Value) -> Self {
        Self { name: name.into(), description: description.into(), parameters }
    }
}

/// Whether the model must call a tool.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model answers or calls tools, as it sees fit.
    #[default]
    Auto,
    /// It answers without calling any.
    None,
    /// It calls at least one.
    Required,
    /// It calls the tool of this name, once.
    Named(String),
}

/// A model's request to run a tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolCall {
    /// Names this call in the message that holds its result.
    pub id: String,
    /// The tool.
    pub name: String,
    /// The arguments, as the text of a JSON object. In a call that is sent back, blank text and
    /// `null` stand for `{}`.
    pub arguments: String,
}

impl ToolCall {
    /// A call from an earlier reply.
    pub fn new(
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into() }
    }

    /// The arguments as a Rust value.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(self.arguments_json())
            .map_err(|error| Error::invalid("arguments", error))
    }

    /// Clients have several ways to write a call without arguments.
    #[doc(hidden)]
    pub fn arguments_json(&self) -> &str {
        if matches!(self.arguments.trim(), "" | "null") { "{}" } else { &self.arguments }
    }

    /// Nine random letters and digits, the only form that every chat template accepts.
    #[doc(hidden)]
    pub fn fresh_id() -> String {
        const DIGITS: &[u8; 62] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
        let random = RandomState::new().hash_one(());
        (0..9).map(|place| DIGITS[(random / 62_u64.pow(place) % 62) as usize] as char).collect()
    }
}

/// The next piece of a call that is being written. Calls come one after another. Run one only
/// once the reply lists it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolCallDelta {
    /// The call's place in the reply, from 0.
    pub index: usize,
    /// The call's id, the same in each of its pieces.
    pub id: String,
    /// The tool, the same in each piece.
    pub name: String,
    /// More of the arguments' text. It may be empty in a call's first piece.
    pub arguments: String,
}

impl ToolCallDelta {
    #[doc(hidden)]
    pub fn new(index: usize, call: &ToolCall, arguments: impl Into<String>) -> Self {
        Self { index, id: call.id.clone(), name: call.name.clone(), arguments: arguments.into() }
    }
}

pub(crate) fn validate(tools: &[Tool], choice: &ToolChoice) -> Result<()> {
    at_most("tools", tools.len(), MAX_TOOLS, "tools")?;
    let (mut names, mut bytes) = (HashSet::new(), 0);
    for (index, Tool { name, description, parameters }) in tools.iter().enumerate() {
        let refuse = |field, reason| Err(Error::invalid(format!("tools[{index}].{field}"), reason));
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
        if !(1..=MAX_NAME_BYTES).contains(&name.len()) || !name.bytes().all(is_plain) {
            return refuse(
                "name",
                "it must be 1 to 128 ASCII letters, digits, dots, dashes and underscores",
            );
        }
        if !names.insert(name) {
            return refuse("name", "an earlier tool has the same one");
        }
        let field = format!("tools[{index}].parameters");
        bytes += description.len() + json_size(&field, parameters)?;
        at_most("tools", bytes, crate::format::MAX_FORMAT_BYTES, "bytes")?;
        let allows_objects = match &crate::schema::modernized(parameters)["type"] {
            Value::Array(kinds) => kinds.contains(&"object".into()),
            kind => kind.is_null() || kind == "object",
        };
        if !parameters.is_object() || !allows_objects {
            return refuse("parameters", "it must be the JSON Schema of an object");
        }
        crate::schema::check(&field, parameters)?;
    }
    match choice {
        ToolChoice::Required if tools.is_empty() => {
            Err(Error::invalid("tool_choice", "there are no tools"))
        }
        ToolChoice::Named(name) if !names.contains(name) => {
            Err(Error::invalid("tool_choice", format!("{name:?} is not among the tools")))
        }
        _ => Ok(()),
    }
}
