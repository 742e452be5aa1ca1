//! The tool format for templates that have none: its prompt, its grammar and its parser.
//!
//! A call is written `<tool_call>\n{"name": "f", "arguments": {…}}\n</tool_call>`, which many
//! models have met in training. A result is introduced in plain words, since small models copy any
//! tag around it, and then write results of their own in place of calls and answers.

use lariat_core::{Message, Part, Role, TextOptions, Tool, ToolCall};
use serde_json::{Value, json};

use super::{may_call_several, must_call};
use crate::ffi::Parsed;

const OPEN: &str = "<tool_call>";
const BEFORE_NAME: &str = "\n{\"name\": \"";
const AFTER_NAME: &str = "\", \"arguments\": ";
/// Arguments are written on one line, so they cannot hold this.
const CLOSE: &str = "}\n</tool_call>";
/// Without a question, the smallest models repeat their call. One that asks for the answer stops
/// larger ones from making a second call that they need.
const AFTER_RESULTS: &str = "\n\nWhat follows from that?";

/// The conversation with its tools, calls and results written out as ordinary messages. The
/// text parts that this adds carry their own line breaks.
pub fn as_plain_chat(messages: &[Message], tools: &[&Tool]) -> Vec<Message> {
    let mut plain: Vec<Message> = Vec::new();
    let mut calls: &[ToolCall] = &[];
    for (index, message) in messages.iter().enumerate() {
        if message.role == Role::Assistant {
            calls = &message.tool_calls;
        }
        let mut message = message.clone();
        let mut separator = if message.text().is_empty() { "" } else { "\n" };
        for call in std::mem::take(&mut message.tool_calls) {
            let written = [
                std::mem::replace(&mut separator, "\n"),
                OPEN,
                BEFORE_NAME,
                &call.name,
                AFTER_NAME,
                &call.arguments,
                CLOSE,
            ];
            message.content.push(Part::Text(written.concat()));
        }
        if let Some(id) = message.tool_call_id.take() {
            let name = calls.iter().find(|call| call.id == id).map_or("", |call| &call.name);
            message.role = Role::User;
            message.content.insert(0, Part::Text(format!("The tool {name} returned:\n")));
            if messages.get(index + 1).is_none_or(|next| next.role != Role::Tool) {
                message.content.push(Part::Text(AFTER_RESULTS.into()));
            }
        }
        // Many templates insist that the two sides take turns.
        match plain.last_mut() {
            Some(last) if message.role == Role::User && messages[index - 1].role == Role::Tool => {
                last.content.extend([Part::Text("\n".into())].into_iter().chain(message.content));
            }
            _ => plain.push(message),
        }
    }
    match plain.first_mut() {
        _ if tools.is_empty() => {}
        Some(first) if first.role == Role::System => {
            first.content.push(Part::Text(format!("\n\n{}", instructions(tools))))
        }
        _ => plain.insert(0, Message::system(instructions(tools))),
    }
    plain
}

fn instructions(tools: &[&Tool]) -> String {
    let listed: String = tools.iter().map(|tool| format!("{}\n", json!(tool))).collect();
    format!(
        "You can call these tools:\n<tools>\n{listed}</tools>\nTo call one, write:\n{OPEN}{BEFORE_NAME}TOOL{AFTER_NAME}{{…}}{CLOSE}\n\
         Once you have its result, answer in plain words."
    )
}

/// The Lark grammar of a reply. `arguments` gives a tool's rule, and `answer` that of text in a format.
pub fn grammar(options: &TextOptions, arguments: &[String], answer: Option<String>) -> String {
    let literal = |text: &str| Value::from(text).to_string();
    let (open, close) = (literal(OPEN), literal(CLOSE));
    let more =
        if may_call_several(options) { format!("(\"\\n\" {open} call)*") } else { String::new() };
    let start = match answer {
        _ if must_call(options) => format!("start: {open} call {more}"),
        Some(answer) => format!("start: answer | {open} call {more}\nanswer: {answer}"),
        None => {
            format!("start: TEXT | opened call {more}\nopened[lazy]: TEXT {open}\nTEXT: /(.|\\n)*/")
        }
    };
    let tools = options.callable_tools();
    let named = |(index, tool): (usize, &&Tool)| {
        format!("{} arguments_{index}", literal(&[BEFORE_NAME, &tool.name, AFTER_NAME].concat()))
    };
    let calls: Vec<_> = tools.iter().enumerate().map(named).collect();
    let rules: String = arguments
        .iter()
        .enumerate()
        .map(|(index, rule)| format!("arguments_{index}: {rule}\n"))
        .collect();
    format!("{start}\ncall: ({}) {close}\n{rules}", calls.join(" | "))
}

/// Reads a reply that follows the grammar, or the start of one. Calls can follow text only if
/// that has no format, which might allow the opening tag inside a string.
pub fn parse(reply: &str, is_partial: bool, text_has_format: bool) -> Parsed {
    let may_open =
        |&at: &usize| reply[at..].starts_with(OPEN) || is_partial && OPEN.starts_with(&reply[at..]);
    let first_call = reply
        .match_indices('<')
        .map(|(at, _)| at)
        .filter(|&at| at == 0 || !text_has_format)
        .find(may_open);
    let (text, calls) = reply.split_at(first_call.unwrap_or(reply.len()));
    let call = |written: &str| {
        let (name, rest) = written.split_once(AFTER_NAME)?;
        let arguments = rest.split_once("}\n").map_or(rest, |(arguments, _)| arguments);
        Some((name.to_owned(), arguments.to_owned()))
    };
    Parsed {
        text: text.to_owned(),
        calls: calls.split(BEFORE_NAME).skip(1).filter_map(call).collect(),
        ..Parsed::default()
    }
}
