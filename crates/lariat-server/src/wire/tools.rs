//! Reads the tools of a chat, and the choice among them.

use lariat::{Feature, TextOptions, Tool, ToolChoice};
use serde_json::{Value, json};

use super::Fields;
use crate::error::{FieldNames, Result};

pub fn read(request: &mut Fields, options: &mut TextOptions, names: &mut FieldNames) -> Result {
    for legacy in ["functions", "function_call"] {
        request.only(legacy, &[], "use tools and tool_choice, which replaced it")?;
    }
    options.tools = request.list("tools", tool)?;
    options.parallel_tool_calls = request.take("parallel_tool_calls")?;
    options.tool_choice = match request.value("tool_choice") {
        None => ToolChoice::Auto,
        Some(Value::String(name)) => mode(request, &name)?,
        Some(named) => {
            let mut choice = Fields::at("tool_choice".into(), named)?;
            let mut function = function_of(&mut choice)?;
            let name = function.require("name")?;
            function.finish().and(choice.finish()).map(|()| ToolChoice::Named(name))?
        }
    };
    names.add(Feature::Tools, "tools");
    for index in 0..options.tools.len() {
        names.add(format_args!("tools[{index}]"), format_args!("tools[{index}].function"));
    }
    Ok(())
}

/// Unwraps `{"type": "function", "function": {...}}`.
pub fn function_of(fields: &mut Fields) -> Result<Fields> {
    fields.only("type", &[json!("function")], "it must be \"function\"")?;
    fields.require_object("function")
}

/// A `tool_choice` that is a word.
pub fn mode(request: &Fields, name: &str) -> Result<ToolChoice> {
    match name {
        "auto" => Ok(ToolChoice::Auto),
        "none" => Ok(ToolChoice::None),
        "required" => Ok(ToolChoice::Required),
        _ => Err(request.invalid("tool_choice", format!("{name:?} is not auto, none or required"))),
    }
}

fn tool(fields: &mut Fields) -> Result<Tool> {
    fields.accept(&["cache_control"]);
    let mut wrapped = function_of(fields)?;
    let tool = function(&mut wrapped)?;
    wrapped.finish().map(|()| tool)
}

/// Takes the fields that describe a function.
pub fn function(function: &mut Fields) -> Result<Tool> {
    accept_hints(function)?;
    Ok(Tool::new(
        function.require::<String>("name")?,
        function.take::<String>("description")?.unwrap_or_default(),
        function
            .value("parameters")
            .unwrap_or_else(|| json!({ "type": "object", "properties": {} })),
    ))
}

/// Takes what a tool may have besides its name, description and schema.
pub fn accept_hints(tool: &mut Fields) -> Result {
    tool.accept(&[
        "cache_control",
        "defer_loading",
        "eager_input_streaming",
        "input_examples",
        "output_schema",
    ]);
    // Every call is checked against its schema, strict or not.
    tool.flag("strict").map(drop)
}
