//! Tokens that skip their pass, probabilities, and the mode that is the same every time.

use lariat::{Event, Format, Sampling, TextOptions};
use lariat_fixtures::Parrot;
use serde_json::json;

use crate::support::*;

#[test]
fn forced_and_drafted_tokens_save_passes_and_change_nothing() {
    let (engine, _file) = parrot(&Parrot::endless());
    let reply = |speculation| stream(engine.complete("x", &greedy(101).speculation(speculation))).1;
    let (plain, drafted) = (reply(false), reply(true));
    assert_eq!((plain.usage.shortcut_tokens, &plain.text), (0, &drafted.text));
    assert!(drafted.usage.shortcut_tokens > 20, "{:?}", drafted.usage);

    let fixed = json!({ "a long key": "and its value" });
    let forced = stream(
        engine.chat_with("x", &greedy(99).format(Format::JsonSchema(json!({ "const": fixed })))),
    )
    .1;
    assert_eq!(serde_json::from_str::<serde_json::Value>(&forced.text).unwrap(), fixed);
    assert!(
        forced.usage.completion_tokens - forced.usage.shortcut_tokens <= 2,
        "{:?}",
        forced.usage
    );
}

#[test]
fn drafting_keeps_every_random_choice() {
    // Hot enough to stray often, so that many drafts are wrong.
    let (engine, _file) = parrot(&Parrot::endless());
    let reply = |seed, speculation| {
        let options = TextOptions::new()
            .sampling(Sampling::new().seed(seed).temperature(6.0).top_p(1.0).top_k(4).min_p(0.0))
            .max_tokens(300);
        end(engine.complete("x", &options.speculation(speculation))).unwrap()
    };
    for seed in 0..4 {
        let drafted = reply(seed, true);
        assert!(drafted.usage.shortcut_tokens > 0 && drafted.text != "la di ".repeat(150));
        assert_eq!(drafted.text, reply(seed, false).text);
    }
}

#[test]
fn probabilities_come_with_each_token() {
    let engine = load(smollm2());
    let (events, reply) = events_and_end(
        engine.complete("The capital of France is the city of", &greedy(3).logprobs(5)),
    );
    let reply = reply.unwrap();
    let streamed: Vec<_> = events
        .into_iter()
        .filter_map(|event| if let Event::Logprob(token) = event { Some(token) } else { None })
        .collect();
    assert_eq!(
        (streamed.iter().map(|token| token.text()).collect::<String>(), &streamed),
        (reply.text, &reply.logprobs)
    );
    let first = &streamed[0];
    assert_eq!(
        (first.text().as_str(), first.top.len(), first.top[0].logprob),
        (" Paris", 5, first.logprob)
    );
    assert!(first.top.is_sorted_by(|a, b| a.logprob >= b.logprob));
    assert!((0.5..=1.0).contains(&first.top.iter().map(|token| token.logprob.exp()).sum::<f32>()));
}

#[test]
fn a_reproducible_request_has_the_same_logits_whatever_is_cached_or_running() {
    let engine = load(smollm2());
    let options = TextOptions::new().max_tokens(12).logprobs(1).reproducible(true);
    let ask = || engine.chat_with("Tell me a story.", &options);
    let clean = end(ask()).unwrap();
    let (before, among, after) = (
        engine.chat_with("Tell me a joke.", &greedy(8)),
        ask(),
        engine.chat_with("Tell me more.", &greedy(8)),
    );
    assert_eq!(end(among).unwrap().logprobs, clean.logprobs);
    assert!(end(before).is_ok() && end(after).is_ok());
}
