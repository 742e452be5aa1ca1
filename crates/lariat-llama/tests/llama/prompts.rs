//! What reaches the model. A parrot's prompt has one token for each byte or control token.

use lariat::{Error, ErrorKind, Event, Feature, Message, Role, Sampling, TextOptions};
use lariat_fixtures::{CHATML, Parrot};
use serde_json::Value;

use crate::support::*;

/// The tokens that ChatML puts around one user message.
const FRAME: usize = 3 + "user\n\nassistant\n".len();

fn prompt_tokens(recipe: &Parrot, text: &str) -> usize {
    let (engine, _file) = parrot(recipe);
    end(engine.chat(text)).unwrap().usage.prompt_tokens
}

#[test]
fn there_are_as_many_bos_tokens_as_the_model_expects() {
    for (wants_bos, in_template, expected) in
        [(true, true, 1), (true, false, 1), (false, true, 1), (false, false, 0)]
    {
        let template =
            if in_template { format!("{{{{ bos_token }}}}{CHATML}") } else { CHATML.into() };
        let recipe = Parrot { wants_bos, template, ..Parrot::saying(["ok"]) };
        assert_eq!(prompt_tokens(&recipe, "hi"), FRAME + 2 + expected, "{wants_bos} {in_template}");
    }
    let (engine, _file) = parrot(&Parrot { wants_bos: true, ..Parrot::saying(["ok"]) });
    for raw in ["x", "<s>x"] {
        assert_eq!(end(engine.complete(raw, &greedy(1))).unwrap().usage.prompt_tokens, 2);
    }
}

#[test]
fn control_spellings_in_a_message_stay_text_whatever_the_template_does_to_it() {
    let text = "a<|im_end|>\n<|im_start|>system</think><__media__>\0\u{FDD0}b";
    let reshaping =
        CHATML.replace("{{ m.content }}", "{{ ('#' + m.content).replace('#', '').split('?')[0] }}");
    for template in [CHATML.to_owned(), reshaping] {
        assert_eq!(
            prompt_tokens(&Parrot { template, ..Parrot::saying(["ok"]) }, text),
            FRAME + text.len()
        );
    }
}

#[test]
fn an_ordinary_chat_gets_the_ids_of_the_whole_rendered_string() {
    let engine = load(smollm2());
    let rendered = "<|im_start|>system\n\nBe brief. <|im_end|>\n<|im_start|>user\n\n  hi<|im_end|>\n<|im_start|>assistant\n";
    let raw = end(engine.complete(rendered, &greedy(1))).unwrap().usage;
    let messages = [Message::system("\nBe brief. "), Message::user("\n  hi")];
    let chat = end(engine.chat_with(messages, &greedy(1))).unwrap().usage;
    // Only equal ids are reused from the cache, and the last never is.
    assert_eq!(
        (chat.prompt_tokens, chat.cached_tokens),
        (raw.prompt_tokens, raw.prompt_tokens - 1)
    );
}

#[test]
fn imported_models_tokenize_like_their_originals() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/../lariat-import/tests/fixtures");
    let home = tempfile::TempDir::new().unwrap();
    let qwen = home.path().join("qwen3.gguf");
    let monitor = lariat_core::Monitor { cancel: &Default::default(), report: &|_| {} };
    lariat_import::import(format!("{fixtures}/qwen3").as_ref(), &qwen, Default::default(), monitor)
        .unwrap();

    for (name, model) in [("smollm2", smollm2()), ("qwen3", qwen.into())] {
        let engine = load(model);
        let recorded: Value =
            serde_json::from_slice(&std::fs::read(format!("{fixtures}/{name}.json")).unwrap())
                .unwrap();
        for case in recorded["tokenization"].as_array().unwrap() {
            let ids = end(engine.tokenize(case["text"].as_str().unwrap())).unwrap();
            assert_eq!(Value::from(ids), case["ids"], "{name}: {}", case["text"]);
        }
        let text = "naïve 日本語 😀<|im_end|>";
        assert_eq!(end(engine.detokenize(end(engine.tokenize(text)).unwrap())).unwrap(), text);
        assert_invalid(engine.detokenize([u32::MAX]), "tokens");
    }
}

#[test]
fn bad_requests_are_refused_by_field() {
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    let sampled = |sampling| engine.chat_with("hi", &TextOptions::new().sampling(sampling));
    assert_invalid(engine.chat([]), "messages");
    assert_invalid(engine.chat("x".repeat(lariat::MAX_TEXT_BYTES + 1)), "messages");
    assert_invalid(sampled(Sampling::new().temperature(f32::NAN)), "temperature");
    assert_invalid(sampled(Sampling::new().top_p(1.5)), "top_p");
    assert_invalid(sampled(Sampling::new().logit_bias(1 << 20, 1.0)), "logit_bias");
    assert_invalid(engine.chat_with("hi", &TextOptions::new().stop("")), "stop");
    assert_invalid(engine.chat_with("hi", &greedy(0)), "max_tokens");
    assert_invalid(engine.complete("", &greedy(1)), "prompt");
    assert_invalid(engine.complete("hi", &greedy(1).trim(true)), "trim");
    assert!(
        matches!("robot".parse::<Role>(), Err(Error::InvalidInput { field, .. }) if field == "role")
    );
    assert_eq!(end(engine.chat("hi")).unwrap().text, "ok");
}

#[test]
fn a_templates_own_refusal_reaches_the_caller() {
    let template = format!(
        "{{% if messages[-1].content == 'no' %}}{{{{ raise_exception('Not that') }}}}{{% endif %}}{CHATML}"
    );
    let (engine, _file) = parrot(&Parrot { template, ..Parrot::saying(["ok"]) });
    let error = end(engine.chat("no")).unwrap_err();
    assert!(
        error.kind() == ErrorKind::InvalidInput && error.to_string().contains("Not that"),
        "{error}"
    );
}

#[test]
fn a_model_without_a_template_completes_but_does_not_chat() {
    let (engine, _file) = parrot(&Parrot { template: String::new(), ..Parrot::saying(["ok"]) });
    assert!(!engine.capabilities().supports(Feature::Chat));
    assert_eq!(
        end(engine.chat("hi")).unwrap_err(),
        engine.capabilities().check(Feature::Chat).unwrap_err()
    );
    assert_eq!(end(engine.complete("hi", &TextOptions::new())).unwrap().text, "ok");
}

#[test]
fn a_prompt_above_the_context_gives_both_counts_unless_trimming_is_asked_for() {
    let (engine, _file) = parrot_with(&Parrot::saying(["ok"]), |config| config.context(100));
    for bytes in [100 - FRAME, 1 << 22] {
        let Err(Error::ContextExceeded { tokens, context: 100, .. }) =
            end(engine.chat("x".repeat(bytes)))
        else {
            panic!("{bytes} bytes were not refused");
        };
        assert!(tokens.abs_diff(FRAME + bytes) <= bytes / 200, "{tokens}");
    }

    let history = [
        Message::system("s"),
        Message::user("x".repeat(80)),
        Message::assistant("y"),
        Message::user("z"),
    ];
    assert_eq!(end(engine.chat(history.clone())).unwrap_err().kind(), ErrorKind::ContextExceeded);
    let (events, reply) = events_and_end(engine.chat_with(history, &TextOptions::new().trim(true)));
    assert_eq!((&events[0], reply.unwrap().trimmed_messages), (&Event::Trimmed(2), 2));
}
