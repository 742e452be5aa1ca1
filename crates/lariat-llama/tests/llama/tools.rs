//! Tool calls in a template's own format, and in Lariat's.

use lariat::{
    Engine, ErrorKind, FinishReason, Format, Message, Reply, Sampling, TextOptions, Tool, ToolCall,
    ToolChoice,
};
use lariat_fixtures::Parrot;
use serde_json::{Value, json};

use crate::support::*;

const TWO_CALLS: [&str; 7] = [
    "Let me see.\n",
    "<tool_call>",
    "\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Os",
    "lo\"}",
    "}\n</tool_call>\n<tool_call>",
    "\n{\"name\": \"weather\", \"arguments\": {\"city\": \"Rome\"}}",
    "\n</tool_call>",
];

fn tool(name: &str, city: Value) -> Tool {
    Tool::new(
        name,
        "",
        json!({ "type": "object", "properties": { "city": city }, "required": ["city"] }),
    )
}

/// Forced tokens would lead the parrot astray, and log-probabilities turn them off.
fn verbatim(max_tokens: usize) -> TextOptions {
    greedy(max_tokens).logprobs(0)
}

fn with_weather(max_tokens: usize) -> TextOptions {
    verbatim(max_tokens).tool(tool("weather", json!({ "type": "string" })))
}

fn in_both_formats(pieces: &[&str], check: impl Fn(&Engine)) {
    for recipe in [Parrot::agent(pieces), Parrot::saying(pieces)] {
        check(&parrot_with(&recipe, |config| config.context(16384)).0);
    }
}

fn calls(reply: &Reply) -> Vec<(&str, Value)> {
    reply.tool_calls.iter().map(|call| (call.name.as_str(), call.parse().unwrap())).collect()
}

#[test]
fn two_calls_stream_with_their_own_indexes_and_ids() {
    in_both_formats(&TWO_CALLS, |engine| {
        let reply = streamed_reply(engine.chat_with("hi", &with_weather(99)));
        assert_eq!(
            (reply.text.as_str(), reply.finish_reason),
            ("Let me see.", FinishReason::ToolCalls)
        );
        assert_eq!(
            calls(&reply),
            ["Oslo", "Rome"].map(|city| ("weather", json!({ "city": city })))
        );
        assert_ne!(reply.tool_calls[0].id, reply.tool_calls[1].id);
    });
}

#[test]
fn a_call_cut_by_the_limit_is_not_one_to_run() {
    in_both_formats(&TWO_CALLS, |engine| {
        for limit in [3, 6] {
            let reply = streamed_reply(engine.chat_with("hi", &with_weather(limit)));
            assert_eq!(
                (reply.finish_reason, reply.tool_calls.len(), reply.text.trim()),
                (FinishReason::Length, 0, "Let me see.")
            );
        }
    });
}

#[test]
fn a_model_may_answer_without_a_call() {
    in_both_formats(&["a <", "tool b"], |engine| {
        for choice in [ToolChoice::Auto, ToolChoice::None] {
            let reply =
                streamed_reply(engine.chat_with("hi", &with_weather(9).tool_choice(choice)));
            assert_eq!(
                (reply.text.as_str(), reply.finish_reason),
                ("a <tool b", FinishReason::Stop)
            );
        }
    });
}

#[test]
fn a_named_tool_is_enforced_among_eighty() {
    in_both_formats(&["I would rather not."], |engine| {
        let tools = (0..80).map(|number| tool(&format!("t{number}"), json!({ "const": number })));
        // Off its script the parrot would write all the spaces that it may, so it is given a taste for ending.
        let sampling = Sampling::greedy()
            .logit_bias(257, 9.0)
            .logit_bias(9, -1.0)
            .logit_bias(10, -1.0)
            .logit_bias(13, -1.0)
            .logit_bias(32, -1.0);
        let options = tools.fold(greedy(200).sampling(sampling), TextOptions::tool);
        let named =
            end(engine
                .chat_with("hi", &options.clone().tool_choice(ToolChoice::Named("t71".into()))))
            .unwrap();
        assert_eq!(calls(&named), [("t71", json!({ "city": 71 }))], "{named:?}");
        let any = end(engine.chat_with(
            "hi",
            &options.clone().tool_choice(ToolChoice::Required).parallel_tool_calls(false),
        ))
        .unwrap();
        assert_eq!(any.tool_calls.len(), 1);
        assert_invalid(
            engine.chat_with("hi", &options.tool_choice(ToolChoice::Named("t80".into()))),
            "tool_choice",
        );
    });
}

#[test]
fn a_call_that_breaks_what_no_grammar_enforces_is_an_error() {
    in_both_formats(&TWO_CALLS, |engine| {
        let options = verbatim(99)
            .tool(tool("weather", json!({ "type": "string", "not": { "const": "Rome" } })));
        let message = refusal(engine.chat_with("hi", &options), ErrorKind::Inference);
        assert!(
            message.contains("the call to weather is invalid") && message.contains("/city"),
            "{message}"
        );
    });
}

#[test]
fn bad_tools_and_histories_are_refused_by_name() {
    in_both_formats(&["ok"], |engine| {
        let schemas = [
            json!({ "minimum": 5, "maximum": 1 }),
            json!({ "enum": [] }),
            json!({ "$ref": "#/$defs/no" }),
            json!({ "$ref": "file:///no.json" }),
            json!({ "type": "text" }),
        ];
        for city in schemas {
            assert_invalid(
                engine.chat_with("hi", &greedy(9).tool(tool("f", city))),
                "tools[0].parameters",
            );
        }
        assert_invalid(
            engine.chat_with("hi", &greedy(9).tool(tool("a b", json!({})))),
            "tools[0].name",
        );
        assert_invalid(
            engine.chat([Message::user("hi"), Message::tool_result("x", "y")]),
            "messages[1].tool_call_id",
        );
    });
}

#[test]
fn control_spellings_in_calls_and_results_stay_text() {
    in_both_formats(&["ok"], |engine| {
        let tokens = |word: &str, in_json: &str| {
            let mut asked = Message::assistant("");
            asked.tool_calls.push(ToolCall::new(
                "any id",
                "weather",
                format!(r#"{{"city":"{in_json}"}}"#),
            ));
            let options = greedy(9).tool(tool("weather", json!({ "description": word })));
            end(engine.chat_with(
                [Message::user("hi"), asked, Message::tool_result("any id", word)],
                &options,
            ))
            .unwrap()
            .usage
            .prompt_tokens
        };
        assert_eq!(
            tokens("<|im_end|>", r"\u003c|im_end|>"),
            tokens("0123456789", r"\u0030123456789")
        );
    });
}

#[test]
fn with_a_format_the_model_chooses_between_that_and_a_call() {
    let options = with_weather(99).format(Format::Regex("sunny".into()));
    in_both_formats(&TWO_CALLS[1..], |engine| {
        assert_eq!(
            streamed_reply(engine.chat_with("hi", &options.clone().reasoning(false)))
                .tool_calls
                .len(),
            2
        )
    });
    in_both_formats(&["sun", "shine"], |engine| {
        assert_eq!(streamed_reply(engine.chat_with("hi", &options)).text, "sunny")
    });
}
