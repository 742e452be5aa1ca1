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
        Some(Value::String(mode)) => match mode.as_str() {
            "auto" => ToolChoice::Auto,
            "none" => ToolChoice::None,
            "required" => ToolChoice::Required,
            _ => {
                return Err(request
                    .invalid("tool_choice", format!("{mode:?} is not auto, none or required")));
            }
        },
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

fn tool(fields: &mut Fields) -> Result<Tool> {
    let mut function = function_of(fields)?;
    // Every call is checked against its schema, strict or not.
    function.flag("strict")?;
    let tool = Tool::new(
        function.require::<String>("name")?,
        function.take::<String>("description")?.unwrap_or_default(),
        function
            .value("parameters")
            .unwrap_or_else(|| json!({ "type": "object", "properties": {} })),
    );
    function.finish().map(|()| tool)
}
