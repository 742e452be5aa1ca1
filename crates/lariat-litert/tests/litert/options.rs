//! Every option is honoured, or refused by name.

use lariat::{Device, Engine, Feature, Format, Message, ModelConfig, Sampling, TextOptions};
use lariat_fixtures::bundles::RANDOM;
use serde_json::{Value, json};

use super::{assert_unsupported, letters, random, scripted};
use crate::support::*;

#[test]
fn sampling_options_change_the_text_and_a_seed_repeats_it() {
    let engine = random();
    let text =
        |sampling| end(engine.chat_with("a", &letters(sampling).max_tokens(20))).unwrap().text;
    let (likeliest, hot) = (text(Sampling::greedy()), || Sampling::new().temperature(3.0));
    assert_eq!(text(hot().seed(0)), text(hot().seed(0)));
    assert_ne!(text(hot().seed(0)), text(hot().seed(1)));
    assert_ne!(text(hot()), text(hot()));
    assert_ne!(text(hot().top_k(0).seed(0)), text(hot().top_k(2).seed(0)));
    assert_eq!(text(hot().top_k(1)), likeliest);
    assert_eq!(text(hot().top_p(0.0)), likeliest);

    let distinct = |text: &str| text.chars().collect::<std::collections::HashSet<_>>().len();
    assert!(distinct(&likeliest) < 20);
    assert_eq!(distinct(&text(Sampling::greedy().presence_penalty(100.0))), 20);
    assert_eq!(distinct(&text(Sampling::greedy().frequency_penalty(100.0))), 20);
    assert_eq!(distinct(&text(Sampling::greedy().presence_penalty(-100.0))), 1);
    assert_ne!(text(Sampling::greedy().repeat_penalty(100.0)), likeliest);
    assert_eq!(text(Sampling::greedy().presence_penalty(100.0).penalty_window(0)), likeliest);
}

#[test]
fn what_the_runtime_lacks_is_refused_by_name() {
    let (engine, sampled) = (random(), |sampling| TextOptions::new().sampling(sampling));
    let refusals = [
        (sampled(Sampling::new().min_p(0.1)), "min_p"),
        (sampled(Sampling::new().logit_bias(5, 1.0)), "logit_bias"),
        (sampled(Sampling::new().repeat_penalty(0.5)), "repeat_penalty"),
        (greedy(9).logprobs(1), "logprobs"),
        (greedy(9).speculation(true), "speculation"),
        (greedy(9).reasoning(true), "reasoning"),
        (greedy(9).format(Format::Gbnf("root ::= \"a\"".into())), "GBNF"),
        (greedy(9).format(Format::Regex("a b".into())), "format"),
        // This one aborts the runtime.
        (greedy(9).format(Format::Regex(r"[\u00C0-\u00FF]{4}".into())), "format"),
        (greedy(9).format(Format::JsonSchema(json!({ "items": { "enum": ["é"] } }))), "format"),
        (greedy(9).tool(super::tools::weather()), "tool"),
    ];
    for (options, name) in refusals {
        assert_unsupported(engine.chat_with("a", &options), name);
    }
    assert_unsupported(engine.chat(Message::user("a").image(vec![0; 9])), "image");
    assert!(!engine.capabilities().supports(Feature::Tools));
    let ban = sampled(Sampling::new().logit_bias(259, f32::NEG_INFINITY));
    assert_invalid(engine.chat_with("a", &ban), "logit_bias");
    assert_unsupported(scripted().chat_with("think", &greedy(9).reasoning(false)), "reasoning");
}

#[test]
fn settings_that_the_runtime_would_ignore_fail_the_load() {
    let model = || ModelConfig::new(RANDOM).threads(1);
    assert_unsupported(Engine::load(model().device(Device::Npu)), "npu");
    assert_unsupported(Engine::load(model().parallel(2)), "parallel");
    assert_unsupported(Engine::load(model().projector(RANDOM)), "projector");
    assert_invalid(Engine::load(model().context(513)), "context");
    // The GPU is used or refused, and never replaced by the CPU.
    match end(Engine::load(model().device(Device::Gpu))) {
        Ok(engine) => assert_eq!(engine.model().unwrap().device, Device::Gpu),
        Err(error) => assert!(error.to_string().starts_with("device gpu is not"), "{error}"),
    }
}

#[test]
fn a_template_gets_its_variables_and_the_thinking_switch() {
    let engine = scripted();
    let template = "<|im_start|>user\n{{ word if enable_thinking else 'utf' }}<|im_end|>\n\
        <|im_start|>assistant\n";
    let options = greedy(99).template(template).template_arg("word", "hi");
    assert_eq!(end(engine.chat_with("x", &options)).unwrap().text, "Hello there!");
    assert_eq!(end(engine.chat_with("x", &options.reasoning(false))).unwrap().text, "日本語😀é");
    assert_invalid(engine.chat_with("x", &greedy(9).template("{% if")), "template");
}

#[test]
fn noise_is_held_to_a_schema_or_a_regex() {
    let engine = random();
    let schema = json!({
        "type": "object",
        "properties": {
            "n": { "type": "integer", "minimum": 10, "maximum": 19 },
            "s": { "type": "string", "maxLength": 30, "description": "any text" },
        },
        "required": ["n", "s"],
        "additionalProperties": false,
    });
    for seed in 0..8 {
        let text = |format| {
            let options = TextOptions::new().sampling(Sampling::new().temperature(2.0).seed(seed));
            stream(engine.chat_with("a", &options.format(format))).1.text
        };
        let value: Value = serde_json::from_str(&text(Format::JsonSchema(schema.clone()))).unwrap();
        assert!((10..20).contains(&value["n"].as_i64().unwrap()) && value["s"].is_string());
        let number = text(Format::Regex("^[0-9]{3}-[0-9]{4}$".into()));
        assert_eq!(number.replace(|it: char| it.is_ascii_digit(), "0"), "000-0000");
    }
}

#[test]
fn a_format_that_cannot_be_met_is_never_a_success() {
    let engine = random();
    let ask = |format| engine.chat_with("a", &greedy(99).format(format));
    assert_invalid(ask(Format::Regex("(".into())), "format");
    let impossible = json!({ "type": "integer", "minimum": 5, "maximum": 1 });
    assert_invalid(ask(Format::JsonSchema(impossible)), "format");
    // The runtime ends the first with no text and no error, and takes bytes for letters in the other.
    let letters = json!({ "type": "string", "pattern": "^[^[:ascii:]]{20}$" });
    for format in [Format::Regex("[[:space:]]{5}".into()), Format::JsonSchema(letters)] {
        let error = end(ask(format)).unwrap_err();
        assert!(error.to_string().contains("leave its format"), "{error}");
    }
}
