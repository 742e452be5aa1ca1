//! Bytes to text, stop strings and finish reasons.

use lariat::{Event, FinishReason, TextOptions};
use lariat_fixtures::Parrot;

use crate::support::*;

#[test]
fn the_starter_names_the_capital_of_france_asynchronously() {
    let engine = load(smollm2());
    let work = async {
        let mut task = engine.chat_with("What is the capital of France?", &greedy(40));
        let mut streamed = String::new();
        while let Some(event) = task.next().await {
            if let Event::Text(text) = event {
                streamed += &text;
            }
        }
        let reply = task.await?;
        engine.close().await.map(|()| (streamed, reply))
    };
    fn sendable<T: Send>(work: T) -> T {
        work
    }
    let (streamed, reply) = pollster::block_on(sendable(work)).unwrap();
    assert!(streamed.contains("Paris"), "{streamed}");
    assert_eq!((reply.text, reply.finish_reason), (streamed, FinishReason::Stop));
    assert!(!reply.timings.prefill.is_zero() && !reply.timings.decode.is_zero());
}

#[test]
fn a_character_split_across_tokens_arrives_whole_or_not_at_all() {
    let (engine, _file) = parrot(&Parrot::saying([&b"a\xF0"[..], b"\x9F\x98", b"\x80b"]));
    assert_eq!(stream(engine.chat("hi")).0, ["a", "😀b"]);
    let (pieces, cut) = stream(engine.chat_with("hi", &greedy(2)));
    assert_eq!(
        (pieces, cut.finish_reason, cut.usage.completion_tokens),
        (vec!["a".into()], FinishReason::Length, 2)
    );
}

#[test]
fn stop_strings_hold_back_only_what_they_must() {
    let (engine, _file) = parrot(&Parrot::saying(["One", " Tw", "o\n"]));
    let text = |stop| stream(engine.chat_with("hi", &TextOptions::new().stop(stop))).1.text;
    assert_eq!(text("o\nZZZ"), "One Two\n");
    assert_eq!(text("e Two"), "On");
}

#[test]
fn a_reply_that_fills_the_context_says_so() {
    let (engine, _file) = parrot_with(&Parrot::endless(), |config| config.context(64));
    let reply = end(engine.complete("x", &TextOptions::new())).unwrap();
    assert_eq!(
        (reply.finish_reason, reply.usage.completion_tokens),
        (FinishReason::ContextFull, 63)
    );
}
