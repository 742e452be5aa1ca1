//! Checks tool calls and reasoning under real models' chat templates, on scripted weights.
//!
//! `cargo bench -p lariat --bench templates`

mod support;

use std::process::ExitCode;

use lariat::{Engine, Event, Format, Message, Reply, Sampling, TextOptions, Tool, ToolChoice};
use lariat_fixtures::{Parrot, real_templates};
use serde_json::{Value, json};
use support::{Result, report};

/// A template's file, then a call and an answer as its model writes them. Both think first where they can.
const FORMATS: [(&str, &str, &str); 7] = [
    (
        "Qwen-Qwen3-0.6B",
        "<think>\nif a < b\n</think>\n\n<tool_call>\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}}\n</tool_call>",
        "<think>\nif a < b\n</think>\n\nMild.",
    ),
    (
        "Qwen3-Coder",
        "<tool_call>\n<function=weather>\n<parameter=city>\nOslo\n</parameter>\n</function>\n</tool_call>",
        "Mild.",
    ),
    (
        "meta-llama-Llama-3.1-8B-Instruct",
        "{\"name\": \"weather\", \"parameters\": {\"city\": \"Oslo\"}}",
        "Mild.",
    ),
    (
        "google-gemma-4-31B-it",
        "<|channel>thought\nif a < b<channel|><|tool_call>call:weather{city:<|\"|>Oslo<|\"|>}<tool_call|>",
        "<|channel>thought\nif a < b<channel|>Mild.",
    ),
    (
        "mistralai-Mistral-Nemo-Instruct-2407",
        "[TOOL_CALLS][{\"name\": \"weather\", \"arguments\": {\"city\": \"Oslo\"}, \"id\": \"a2345678z\"}]",
        "Mild.",
    ),
    (
        "mistralai-Ministral-3-14B-Reasoning-2512",
        "[THINK]if a < b[/THINK][TOOL_CALLS]weather[ARGS]{\"city\": \"Oslo\"}",
        "[THINK]if a < b[/THINK]Mild.",
    ),
    (
        "openai-gpt-oss-120b",
        "<|channel|>analysis<|message|>if a < b<|end|><|start|>assistant<|channel|>commentary to=functions.weather <|constrain|>json<|message|>{\"city\": \"Oslo\"}",
        "<|channel|>analysis<|message|>if a < b<|end|><|start|>assistant<|channel|>final<|message|>Mild.",
    ),
];
const THOUGHT: &str = "if a < b";

fn main() -> Result<ExitCode> {
    support::main(|_| {
        for (name, call, answer) in FORMATS {
            let template = &real_templates(env!("CARGO_TARGET_TMPDIR"))[name];
            let outcome = check(template, call, answer);
            report(
                outcome.is_ok(),
                format!(
                    "{name}: {}",
                    outcome.map_or_else(
                        |error| error.to_string(),
                        |count| format!("{count} replies were right")
                    )
                ),
            );
        }
        Ok(())
    })
}

fn check(template: &str, call: &str, answer: &str) -> Result<usize> {
    let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } }, "required": ["city"] });
    let plain = TextOptions::new().sampling(Sampling::greedy()).max_tokens(300);
    let tools = plain.clone().tool(Tool::new("weather", "Gives the weather.", parameters));
    let thought = if call.contains(THOUGHT) { THOUGHT } else { "" };
    let (question, mut count) = (vec![Message::user("Weather?")], 0);
    let mut expect = |script: &[&str],
                      messages: &[Message],
                      options: &TextOptions,
                      wanted: Value|
     -> Result<Reply> {
        let reply = ask(template, script, messages, options)
            .map_err(|error| format!("{script:?}: {error}"))?;
        let calls: Vec<Value> = reply
            .tool_calls
            .iter()
            .map(|call| json!([call.name, call.parse::<Value>().ok()]))
            .collect();
        count += 1;
        match json!([reply.reasoning, reply.text, calls]) {
            got if got == wanted => Ok(reply),
            got => Err(format!("{script:?} gave {got}, not {wanted}").into()),
        }
    };

    let called = json!([thought, "", [["weather", { "city": "Oslo" }]]]);
    let first = expect(&[call], &question, &tools, called.clone())?;
    let answered = [
        question[0].clone(),
        first.to_message(),
        Message::tool_result(&first.tool_calls[0].id, "9 degrees"),
    ];
    // A last piece of one byte could be the prompt's last token too, which the scripted model would answer.
    for at in 1..call.len() - 1 {
        expect(&[&call[..at], &call[at..]], &question, &tools, called.clone())?;
    }
    for at in 1..answer.len() {
        expect(&[&answer[..at], &answer[at..]], &answered, &tools, json!([thought, "Mild.", []]))?;
    }
    let shaped = plain.format(Format::Regex("Cold".into()));
    expect(&["No."], &question, &shaped, json!(["", "Cold", []]))?;

    // A named tool leads the model up to the name. In gpt-oss's template, the channel follows it.
    let from_name = call[call.find("weather").unwrap_or(0)..]
        .replace(" <|constrain|>", "<|channel|>commentary ");
    let named = tools.tool_choice(ToolChoice::Named("weather".into()));
    expect(&[&from_name], &question, &named, json!(["", "", called[2]]))?;
    Ok(count)
}

/// The reply of a model that says `script`, which must be what was streamed.
fn ask(
    template: &str,
    script: &[&str],
    messages: &[Message],
    options: &TextOptions,
) -> Result<Reply> {
    let file = Parrot { template: template.into(), ..Parrot::saying(script) }.file();
    let engine =
        Engine::load(lariat::ModelConfig::from(file.path.clone()).threads(1)).blocking().wait()?;
    let (mut task, mut streamed) = (engine.chat_with(messages, options).blocking(), String::new());
    for event in &mut task {
        match event {
            Event::Reasoning(more) | Event::Text(more) => streamed += &more,
            Event::ToolCall(delta) => streamed += &delta.arguments,
            _ => {}
        }
    }
    let reply = task.wait()?;
    let arguments: String = reply.tool_calls.iter().map(|call| call.arguments.as_str()).collect();
    if streamed != format!("{}{}{arguments}", reply.reasoning, reply.text) {
        return Err(format!("it streamed {streamed:?}").into());
    }
    Ok(reply)
}
