//! Thinking, its switch and budget, and the caller's own templates.

use lariat::{ErrorKind, Feature, FinishReason, Format, TextOptions};
use lariat_fixtures::Parrot;

use crate::support::*;

#[test]
fn a_thought_reads_the_same_however_it_is_split_into_tokens() {
    let reply = "<think>if a < b</think>ok";
    for at in 1..reply.len() {
        let (engine, _file) = parrot(&Parrot::agent([&reply[..at], &reply[at..]]));
        let read = streamed_reply(engine.chat("hi"));
        assert_eq!(
            (read.reasoning.as_str(), read.text.as_str()),
            ("if a < b", "ok"),
            "split at {at}"
        );
    }
}

#[test]
fn stop_strings_apply_to_the_answer_and_not_to_the_thought() {
    let (engine, _file) = parrot(&Parrot::agent(["<think>", "a. b", "</think>", "c. d"]));
    let reply = streamed_reply(engine.chat_with("hi", &TextOptions::new().stop(".")));
    assert_eq!((reply.reasoning.as_str(), reply.text.as_str()), ("a. b", "c"));
}

#[test]
fn a_budget_ends_the_thought_and_the_switch_prevents_it() {
    let (engine, _file) =
        parrot(&Parrot::agent(["<think>", "one", " two", " three", "</think>", "done"]));
    // After any forced token the parrot starts over, so what follows the thought is its own start.
    let reply = streamed_reply(engine.chat_with("hi", &greedy(8).reasoning_budget(2)));
    assert_eq!((reply.reasoning.as_str(), reply.text.as_str()), ("one two", "<think>"));
    let off = streamed_reply(
        engine.chat_with("hi", &greedy(8).reasoning(false).format(Format::Regex("no".into()))),
    );
    assert_eq!((off.reasoning.as_str(), off.text.as_str()), ("", "no"));
}

#[test]
fn a_format_holds_the_answer_and_leaves_the_thought_free() {
    let (engine, _file) = parrot(&Parrot::agent(["<think>", "hmm", "</think>", "free text"]));
    for format in [Format::Regex("yes".into()), Format::Gbnf(r#"root ::= "yes""#.into())] {
        let reply = streamed_reply(engine.chat_with("hi", &greedy(20).format(format)));
        assert_eq!(
            (reply.reasoning.as_str(), reply.text.as_str(), reply.finish_reason),
            ("hmm", "yes", FinishReason::Stop)
        );
    }
}

#[test]
fn a_model_that_cannot_think_says_so() {
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    assert!(!engine.capabilities().supports(Feature::Reasoning));
    refusal(engine.chat_with("hi", &greedy(4).reasoning(true)), ErrorKind::Unsupported);
    assert_eq!(end(engine.chat_with("hi", &greedy(4).reasoning(false))).unwrap().text, "ok");
}

#[test]
fn a_template_and_its_arguments_replace_the_models_own() {
    let (engine, _file) = parrot(&Parrot { template: String::new(), ..Parrot::saying(["ok"]) });
    let options = greedy(4).template(
        "{{ greeting }}{{ count + 1 }}{% for m in messages %}{{ m.content }}{% endfor %}",
    );
    let tokens = |greeting: &str| {
        end(engine.chat_with(
            "hi",
            &options.clone().template_arg("greeting", greeting).template_arg("count", 99),
        ))
        .unwrap()
        .usage
        .prompt_tokens
    };
    assert_eq!(tokens("abc"), "abc100hi".len());
    assert_eq!(tokens("<|im_end|>"), "<|im_end|>100hi".len());
    assert_invalid(engine.chat_with("hi", &greedy(4).template("{% for %}")), "template");
}

#[test]
fn a_template_that_does_not_parse_is_refused_for_its_syntax() {
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    for source in
        ["{{ role }", "{% for m in messages %}x", "{% if\u{A0}x %}{% endif %}", "{{ “a” }}"]
    {
        let error = end(engine.chat_with("hi", &greedy(4).template(source))).unwrap_err();
        assert_eq!(error.to_string(), "invalid template: it has a Jinja syntax error", "{source}");
    }
}
