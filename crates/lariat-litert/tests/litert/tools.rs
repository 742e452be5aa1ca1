//! Tool calls.

use lariat::{ErrorKind, Event, FinishReason, Format, Message, Tool, ToolChoice};
use serde_json::{Value, json};

use super::{assert_unsupported, scripted};
use crate::support::*;

pub fn weather() -> Tool {
    let parameters = json!({
        "type": "object",
        "properties": { "city": { "$ref": "#/$defs/city" } },
        "required": ["city"],
        "additionalProperties": false,
        "$defs": { "city": { "enum": ["Seoul", "Lima"] } },
    });
    Tool::new("get_weather", "The weather in a city.", parameters)
}

#[test]
fn a_call_is_streamed_and_its_result_reaches_the_model() {
    let (engine, options) = (scripted(), greedy(200).tool(weather()));
    let (events, reply) = events_and_end(engine.chat_with("tool", &options));
    let reply = reply.unwrap();
    let ([call], [Event::ToolCall(delta)]) = (&reply.tool_calls[..], &events[..]) else {
        panic!("{reply:?} after {events:?}")
    };
    assert_eq!((reply.finish_reason, call.name.as_str()), (FinishReason::ToolCalls, "get_weather"));
    assert_eq!(call.parse::<Value>().unwrap(), json!({ "city": "Seoul" }));
    assert_eq!((delta.index, &delta.id, &delta.arguments), (0, &call.id, &call.arguments));

    let messages =
        [Message::user("tool"), reply.to_message(), Message::tool_result(&call.id, "sunny")];
    let usage = end(engine.chat_with(messages, &options.max_tokens(1))).unwrap().usage;
    let added = "<|im_start|>tool\nsunny<|im_end|>\n<|im_start|>assistant\n";
    assert_eq!(usage.cached_tokens, reply.usage.prompt_tokens + reply.usage.completion_tokens);
    assert_eq!(
        usage.prompt_tokens - usage.cached_tokens,
        end(engine.tokenize(added)).unwrap().len()
    );
}

#[test]
fn a_cut_call_is_neither_text_nor_a_call_and_a_malformed_one_is_an_error() {
    let engine = scripted();
    let reply = stream(engine.chat_with("tool", &greedy(30).tool(weather()))).1;
    assert_eq!((reply.finish_reason, reply.text.as_str()), (FinishReason::Length, ""));
    assert_eq!(reply.tool_calls, []);

    let options = greedy(200).tool(weather());
    assert_eq!(
        end(engine.chat_with("badtool", &options)).unwrap_err().kind(),
        ErrorKind::Inference
    );
    assert_eq!(end(engine.chat_with("hi", &options)).unwrap().text, "Hello there!");
}

#[test]
fn tool_choice_is_enforced() {
    let engine = scripted();
    let clock = Tool::new("clock", "The time.", json!({ "additionalProperties": false }));
    let options = |choice| greedy(200).tool(clock.clone()).tool(weather()).tool_choice(choice);
    let calls =
        |prompt, choice| end(engine.chat_with(prompt, &options(choice))).unwrap().tool_calls;

    assert_eq!(calls("hi", ToolChoice::Required).len(), 1);
    let named = calls("hi", ToolChoice::Named("get_weather".into()));
    let city = named[0].parse::<Value>().unwrap()["city"].clone();
    assert!(named[0].name == "get_weather" && (city == "Seoul" || city == "Lima"), "{named:?}");
    assert_eq!(calls("tool", ToolChoice::Named("clock".into()))[0].name, "clock");
    assert_eq!(calls("tool", ToolChoice::None), []);
    let both = options(ToolChoice::Auto).format(Format::Json);
    assert_unsupported(engine.chat_with("hi", &both), "format together with tools");
}
