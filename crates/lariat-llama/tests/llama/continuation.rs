//! `continue_final_message`: the reply carries on the assistant's last message.

use lariat::{
    ChatSession, Engine, ErrorKind, FinishReason, Format, Message, Reply, TextOptions, Tool,
    ToolCall, ToolChoice,
};
use lariat_fixtures::{Parrot, real_templates};
use serde_json::{Value, json};

use crate::support::*;
use crate::templates::on_every_chat_template;

const OPTION: &str = "continue_final_message";

fn continuing(max_tokens: usize) -> TextOptions {
    greedy(max_tokens).continue_final_message(true)
}

fn begun(reasoning: &str, text: &str) -> [Message; 2] {
    let mut message = Message::assistant(text);
    message.reasoning = reasoning.into();
    [Message::user("hi"), message]
}

fn weather() -> Tool {
    Tool::new("weather", "The weather.", json!({ "type": "object", "properties": {} }))
}

#[test]
fn the_starter_finishes_a_json_object() {
    let engine = load(smollm2());
    let start = r#"{"city": ""#;
    let chat = [Message::user("Give the capital of France as JSON."), Message::assistant(start)];
    let free = streamed_reply(engine.chat_with(chat.clone(), &continuing(4)));
    assert!(free.text.starts_with("Paris\""), "{free:?}");

    let schema = json!({ "properties": { "city": { "type": "string" } }, "required": ["city"] });
    let held = continuing(20).format(Format::JsonSchema(schema));
    let rest = streamed_reply(engine.chat_with(chat.clone(), &held)).text;
    let whole: Value = serde_json::from_str(&format!("{start}{rest}")).unwrap();
    assert_eq!(whole, json!({ "city": "Paris" }));

    let closed = "<|im_end|>\n<|im_start|>assistant\n";
    let new_turn = end(engine.chat_with(chat, &greedy(1))).unwrap().usage.prompt_tokens;
    assert_eq!(new_turn - free.usage.prompt_tokens, end(engine.tokenize(closed)).unwrap().len());
}

#[test]
fn every_real_template_gives_the_continuation_alone() {
    let (engine, _file) = parrot(&Parrot::saying([" and", " more."]));
    on_every_chat_template(|template| {
        let options = continuing(9).template(template).logprobs(0);
        let ask =
            |name: &str, chat, options: &TextOptions| match end(engine.chat_with(chat, options)) {
                Ok(reply) if reply.text == " and more." && reply.reasoning.is_empty() => Ok(reply),
                Ok(reply) => Err(format!("{name}: {:?} {:?}", reply.reasoning, reply.text)),
                Err(error) => Err(format!("{name}: {error}")),
            };
        let (bare, spaced) = ("So", "\n So <think><tool_call><|im_end|> \n");
        let tokens = |text| ask(text, begun("", text), &options).map(|it| it.usage.prompt_tokens);
        if tokens(spaced)? - tokens(bare)? != spaced.len() - bare.len() {
            return Err("the text was trimmed, or read as markup".into());
        }
        ask("after a thought", begun("Hm", bare), &options)?;
        ask("without thinking", begun("", bare), &options.clone().reasoning(false))?;
        ask("with tools", begun("", bare), &options.clone().tool(weather()))?;
        let format = Format::Regex(r"So and more\.".into());
        ask("with a format", begun("", bare), &options.clone().format(format))?;

        // A thought is continued, or refused where the template has no tags for one.
        match end(engine.chat_with(begun("Hm", ""), &options.max_tokens(2))) {
            Ok(reply) if reply.reasoning == " and more." && reply.text.is_empty() => Ok(()),
            Err(lariat::Error::Unsupported { feature, .. }) if feature == OPTION => Ok(()),
            other => Err(format!("in a thought: {:?}", other.map(|it| (it.reasoning, it.text)))),
        }
    });
}

#[test]
fn the_prompt_has_the_markup_that_the_model_would_have_written() {
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    let opening = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n<think>\n";
    // The first leaves the thought for the model to open, and the second opens it itself.
    for name in ["Qwen-Qwen3-0.6B", "Qwen3.5-4B"] {
        let options = continuing(1).template(&real_templates(env!("CARGO_TARGET_TMPDIR"))[name]);
        for (chat, options, rest) in [
            (begun("", "So "), options.clone(), "\n</think>\n\nSo "),
            (begun("", "So "), options.clone().reasoning(false), "\n</think>\n\nSo "),
            (begun("Hm", "So "), options.clone(), "Hm\n</think>\n\nSo "),
            (begun("Hm ", ""), options.clone(), "Hm "),
        ] {
            assert_prompt(&engine, &chat, &options, &format!("{opening}{rest}"));
        }
    }
}

#[test]
fn a_thought_is_carried_on_to_its_answer_within_its_budget() {
    let (engine, _file) = parrot(&Parrot::agent([" two", " is four.", "</think>", "Four."]));
    let ask = |options: TextOptions| {
        let reply = streamed_reply(engine.chat_with(begun("Two and", ""), &options.logprobs(0)));
        (reply.reasoning, reply.text)
    };
    assert_eq!(ask(continuing(9)), (" two is four.".into(), "Four.".into()));
    let shaped = continuing(30).format(Format::Regex("4".into()));
    assert_eq!(ask(shaped.clone()), (" two is four.".into(), "4".into()));
    assert_eq!(ask(shaped.reasoning_budget(1)), (" two".into(), "4".into()));
}

#[test]
fn a_format_covers_the_whole_message_and_stop_strings_only_the_reply() {
    let (engine, _file) = parrot(&Parrot::saying(["free", " text"]));
    let rest = |text: &str, options: TextOptions| {
        let reply = streamed_reply(engine.chat_with(begun("", text), &options));
        assert_eq!(reply.finish_reason, FinishReason::Stop);
        reply.text
    };
    let schema = json!({ "properties": { "a": { "const": "b c" }, "n": { "const": 12 } }, "required": ["a", "n"] });
    let json = || continuing(40).format(Format::JsonSchema(schema.clone()));
    for (text, expected) in [
        (r#"{"a": "b "#, r#"c", "n": 12}"#),
        (r#"{"a":"b c","n":"#, " 12}"),
        ("{\n  \"a\": \"b c\",\n  ", r#""n": 12}"#),
        ("{ \"a\": \"b c\", \"n\": 12\n}", ""),
    ] {
        assert_eq!(rest(text, json()), expected, "{text}");
    }
    let grammar = || continuing(9).format(Format::Gbnf(r#"root ::= "ab" "cd""#.into()));
    assert_eq!((rest("abc", grammar()), rest("abcd", grammar())), ("d".into(), String::new()));
    for (text, options) in
        [("Sure: {", json()), (r#"{"a": "b c", "n": 1 "#, json()), ("b", grammar())]
    {
        assert_invalid(engine.chat_with(begun("", text), &options), OPTION);
    }
    assert_eq!(rest("a text", continuing(9).stop(" text")), "free");
}

#[test]
fn a_call_may_follow_the_text() {
    let pieces =
        [" see.\n", "<tool_call>", "\n{\"name\": \"weather\", \"arguments\": {}}\n</tool_call>"];
    for recipe in [Parrot::agent(pieces), Parrot::saying(pieces)] {
        let (engine, _file) = parrot(&recipe);
        let options = continuing(9).tool(weather()).logprobs(0);
        let Reply { text, tool_calls, .. } =
            streamed_reply(engine.chat_with(begun("", "Let me"), &options));
        assert_eq!((text.as_str(), tool_calls[0].name.as_str()), (" see.", "weather"));
    }
}

#[test]
fn what_cannot_be_continued_is_refused_by_name() {
    let (engine, _file): (Engine, _) = parrot(&Parrot::saying(["ok"]));
    let mut called = begun("", "So");
    called[1].tool_calls.push(ToolCall::new("1", "weather", "{}"));
    let forced = continuing(9).tool(weather()).tool_choice(ToolChoice::Required);
    assert_invalid(engine.chat_with("hi", &continuing(9)), OPTION);
    assert_invalid(engine.chat_with(called, &continuing(9)), OPTION);
    assert_invalid(engine.chat_with(begun("", "So"), &forced), OPTION);
    assert_invalid(engine.complete("hi", &continuing(9)), OPTION);
    assert_invalid(engine.extract::<u8>(begun("", "1"), &continuing(9)), OPTION);
    let session = ChatSession::new(&engine);
    for task in [
        engine.chat_with(begun("Hm", ""), &continuing(9)),
        session.send_with(begun("", "So"), &continuing(9)),
    ] {
        assert!(refusal(task, ErrorKind::Unsupported).starts_with(OPTION));
    }
    let empty = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n";
    assert_prompt(&engine, &begun("", ""), &continuing(1), empty);
}
