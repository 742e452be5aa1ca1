//! Reads a Responses request, apart from its input.

use std::collections::BTreeMap;

use lariat::{Feature, Format, Message, TextOptions, Tool, ToolChoice};
use serde_json::{Value, json};

use super::input;
use super::store::{Store, Stored};
use crate::error::Result;
use crate::wire::conversation::Conversation;
use crate::wire::options::{TextRequest, budget_of, named_schema};
use crate::wire::{Body, Fields, tools};

const NO_LOGPROBS: &str = "log probabilities come from /v1/chat/completions";

pub struct Request {
    pub messages: Vec<Message>,
    pub text: TextRequest,
    /// The settings, as the response repeats them.
    pub echo: Value,
    /// The part of the conversation that is new, unless it is not to be kept.
    pub to_store: Option<Stored>,
}

pub fn read(mut fields: Fields, store: &Store) -> Result<Request> {
    let metadata = fields.take::<BTreeMap<String, String>>("metadata")?.unwrap_or_default();
    let is_stored = fields.take("store")?.unwrap_or(true);
    let Body(mut fields) = Body::new(fields);
    let instructions: Option<String> = fields.take("instructions")?;
    let previous: Option<String> = fields.take("previous_response_id")?;
    let items = input::read(&mut fields, store)?;
    if items.is_empty() && previous.is_none() && instructions.is_none() {
        return Err(fields.invalid("input", "it is missing"));
    }
    let (temperature, top_p) = (fields.peek("temperature").cloned(), fields.peek("top_p").cloned());
    let mut text = TextRequest::read_single(&mut fields)?;
    let mut echo = json!({
        "instructions": instructions,
        "metadata": metadata,
        "store": is_stored,
        "previous_response_id": previous,
        "temperature": temperature,
        "top_p": top_p,
        "max_output_tokens": text.options.max_tokens,
        "tools": fields.peek("tools").unwrap_or(&json!([])),
        "tool_choice": fields.peek("tool_choice").unwrap_or(&json!("auto")),
        "text": fields.peek("text").unwrap_or(&json!({ "format": { "type": "text" } })),
        "reasoning": fields.peek("reasoning"),
    });
    read_tools(&mut fields, &mut text.options)?;
    text.names.add(Feature::Tools, "tools");
    read_format(&mut fields, &mut text)?;
    read_reasoning(&mut fields, &mut text)?;
    text.options.trim = match fields.take::<String>("truncation")?.as_deref() {
        None | Some("disabled") => false,
        Some("auto") => true,
        Some(_) => return Err(fields.invalid("truncation", "it must be auto or disabled")),
    };
    echo["truncation"] = json!(if text.options.trim { "auto" } else { "disabled" });
    echo["parallel_tool_calls"] = text.options.parallel_tool_calls.unwrap_or(true).into();
    check_rest(fields)?;

    // As at OpenAI, instructions hold for one response, and are not carried along a chain.
    let mut conversation = Conversation::default();
    if let Some(instructions) = instructions.filter(|text| !text.is_empty()) {
        conversation.push("instructions", Message::system(instructions));
    }
    for earlier in previous.as_deref().map_or(Ok(Vec::new()), |id| store.chain(id))? {
        earlier.items().for_each(|item| conversation.push("previous_response_id", item.clone()));
    }
    let to_store = is_stored.then(|| {
        let input = items.iter().map(|(_, item)| item.clone()).collect();
        Stored { previous, input, ..Stored::default() }
    });
    items.into_iter().for_each(|(origin, item)| conversation.push(&origin, item));
    let messages = conversation.finish(&mut text.names, "input", "call_id");
    text.validate().map(|()| Request { messages, text, echo, to_store })
}

fn check_rest(mut fields: Fields) -> Result {
    let is_logprobs = |name: &Value| name == "message.output_text.logprobs";
    if fields
        .peek("include")
        .and_then(Value::as_array)
        .is_some_and(|all| all.iter().any(is_logprobs))
    {
        return Err(fields.unsupported("include", NO_LOGPROBS));
    }
    fields.only("top_logprobs", &[json!(0)], NO_LOGPROBS)?;
    fields.only("background", &[json!(false)], "a response ends when its client leaves")?;
    fields.only("conversation", &[], "use previous_response_id")?;
    fields.only("prompt", &[], "the server stores no prompts; use instructions")?;
    // `max_tool_calls` counts only the calls of OpenAI's own tools.
    fields.accept(&["include", "max_tool_calls", "context_management", "client_metadata"]);
    fields.finish()
}

fn read_tools(fields: &mut Fields, options: &mut TextOptions) -> Result {
    let only_functions = |tool: &mut Fields| {
        tool.only("type", &[json!("function")], "only function tools can be called")
    };
    options.tools =
        fields.list("tools", |tool| only_functions(tool).and_then(|()| tools::function(tool)))?;
    options.parallel_tool_calls = fields.take("parallel_tool_calls")?;
    let mut choice = match fields.value("tool_choice") {
        None => return Ok(()),
        Some(Value::String(mode)) => {
            return tools::mode(fields, &mode).map(|it| options.tool_choice = it);
        }
        Some(choice) => Fields::at("tool_choice".into(), choice)?,
    };
    if choice.peek("type").is_some_and(|kind| kind == "allowed_tools") {
        choice.value("type");
        let allowed = choice.list("tools", |tool| {
            let name: String = only_functions(tool).and_then(|()| tool.require("name"))?;
            let is_known = options.tools.iter().any(|tool| tool.name == name);
            is_known.then_some(name).ok_or_else(|| tool.invalid("name", "there is no such tool"))
        })?;
        options.tools.retain(|Tool { name, .. }| allowed.contains(name));
        options.tool_choice = tools::mode(fields, &choice.require::<String>("mode")?)?;
    } else {
        only_functions(&mut choice)?;
        options.tool_choice = ToolChoice::Named(choice.require("name")?);
    }
    choice.finish()
}

fn read_format(fields: &mut Fields, request: &mut TextRequest) -> Result {
    let Some(mut text) = fields.object("text")? else { return Ok(()) };
    if let Some(mut format) = text.object("format")? {
        match format.require::<String>("type")?.as_str() {
            "text" => {}
            "json_object" => request.set_format("text.format", Format::Json)?,
            "json_schema" => request.set_format("text.format", named_schema(&mut format)?)?,
            _ => {
                return Err(
                    format.unsupported("type", "it must be text, json_object or json_schema")
                );
            }
        }
        format.finish()?;
    }
    text.accept(&["verbosity"]);
    text.finish()
}

fn read_reasoning(fields: &mut Fields, request: &mut TextRequest) -> Result {
    let Some(mut reasoning) = fields.object("reasoning")? else { return Ok(()) };
    match reasoning.take::<String>("effort")?.as_deref() {
        None => {}
        Some("none") => request.options.reasoning = Some(false),
        Some(effort) => {
            request.think("reasoning.effort", budget_of("reasoning.effort", effort)?);
            request.options.template_args.entry("reasoning_effort").or_insert(effort.into());
        }
    }
    // The output reads these from the echo.
    reasoning.take_any::<String>(&["summary", "generate_summary"])?;
    reasoning.accept(&["context", "mode"]);
    reasoning.finish()
}
