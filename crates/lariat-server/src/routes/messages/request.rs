//! Reads a Messages request, apart from its content.

use lariat::{Feature, Format, Message, Role, TextOptions, Tool, ToolChoice};
use serde_json::json;

use super::content;
use crate::error::Result;
use crate::wire::options::{TextRequest, budget_of};
use crate::wire::{Fields, tools};

/// These steer Anthropic's own caches, billing and machines.
const NO_EFFECT: [&str; 7] = [
    "cache_control",
    "context_management",
    "diagnostics",
    "inference_geo",
    "speed",
    "user_profile_id",
    "workspace_id",
];

pub fn read(mut fields: Fields) -> Result<(Vec<Message>, TextRequest)> {
    fields.only("thread", &[], "the server keeps no threads, so send the whole conversation")?;
    let mut conversation = content::read(&mut fields)?;
    let mut request = TextRequest::read_single(&mut fields)?;
    // An empty last message of the assistant's starts the reply with nothing.
    conversation.messages.pop_if(|last| {
        let is_blank = last.content.iter().all(|part| *part == lariat::Part::Text(String::new()));
        last.role == Role::Assistant
            && is_blank
            && last.reasoning.is_empty()
            && last.tool_calls.is_empty()
    });
    let messages = conversation.finish(&mut request.names, "messages", "tool_use_id");
    request.options.continue_final_message =
        messages.last().is_some_and(|it| it.role == Role::Assistant);
    request.names.add("continue_final_message", "messages");
    if let Some(stops) = fields.strings("stop_sequences")? {
        request.options.stop.extend(stops);
        request.names.add("stop", "stop_sequences");
    }
    read_tools(&mut fields, &mut request.options)?;
    request.names.add(Feature::Tools, "tools");
    for index in 0..request.options.tools.len() {
        request.names.add(
            format_args!("tools[{index}].parameters"),
            format_args!("tools[{index}].input_schema"),
        );
    }
    read_thinking(&mut fields, &mut request)?;
    read_output(&mut fields, &mut request)?;
    fields.accept(&NO_EFFECT);
    fields.only("mcp_servers", &[json!([])], "the server calls no other server")?;
    fields.finish()?;
    request.validate().map(|()| (messages, request))
}

fn read_tools(fields: &mut Fields, options: &mut TextOptions) -> Result {
    options.tools = fields.list("tools", |tool| {
        tool.only("type", &[json!("custom")], "the server has no tools of its own")?;
        tools::accept_hints(tool)?;
        Ok(Tool::new(
            tool.require::<String>("name")?,
            tool.take::<String>("description")?.unwrap_or_default(),
            tool.require("input_schema")?,
        ))
    })?;
    let Some(mut choice) = fields.object("tool_choice")? else { return Ok(()) };
    options.tool_choice = match choice.require::<String>("type")?.as_str() {
        "auto" => ToolChoice::Auto,
        "any" => ToolChoice::Required,
        "none" => ToolChoice::None,
        "tool" => ToolChoice::Named(choice.require("name")?),
        _ => return Err(choice.invalid("type", "it must be auto, any, tool or none")),
    };
    options.parallel_tool_calls =
        choice.take::<bool>("disable_parallel_tool_use")?.map(|is_off| !is_off);
    choice.finish()
}

fn read_thinking(fields: &mut Fields, request: &mut TextRequest) -> Result {
    let Some(mut thinking) = fields.object("thinking")? else {
        // In this API a model thinks only when it is asked to.
        request.options.reasoning.get_or_insert(false);
        return Ok(());
    };
    match thinking.require::<String>("type")?.as_str() {
        "disabled" => request.options.reasoning = Some(false),
        "adaptive" | "between_tools" => request.think("thinking", None),
        "enabled" => request.think("thinking", Some(thinking.require("budget_tokens")?)),
        _ => return Err(thinking.invalid("type", "it must be enabled, adaptive or disabled")),
    }
    thinking.accept(&["display"]);
    thinking.finish()
}

fn read_output(fields: &mut Fields, request: &mut TextRequest) -> Result {
    // The beta had the format at the top, and some frameworks still put it there.
    let mut formats =
        Vec::from_iter(fields.object("output_format")?.map(|it| ("output_format", it)));
    if let Some(mut config) = fields.object("output_config")? {
        formats.extend(config.object("format")?.map(|format| ("output_config.format", format)));
        if request.options.reasoning == Some(true) && request.options.reasoning_budget.is_none() {
            let effort = config.take::<String>("effort")?;
            let budget = effort.map(|effort| budget_of(&config.path("effort"), &effort));
            request.options.reasoning_budget = budget.transpose()?.flatten();
        }
        config.accept(&["effort"]);
        config.finish()?;
    }
    for (name, mut format) in formats {
        format.only("type", &[json!("json_schema")], "it must be json_schema")?;
        request.set_format(name, Format::JsonSchema(format.require("schema")?))?;
        format.finish()?;
    }
    Ok(())
}
