//! Requests that share the model: admission, prefix reuse and cancels.

use lariat::{Error, Event, FinishReason, Message, Stage};
use lariat_fixtures::Parrot;

use crate::support::*;

/// Prompts whose continuation is so certain that no rounding can change it.
fn counting(from: usize) -> (String, String) {
    let numbers = |range: std::ops::Range<usize>| {
        range.map(|number| format!(" {number},")).collect::<String>()
    };
    (numbers(from..from + 12), numbers(from + 12..from + 16))
}

#[test]
fn four_streams_keep_their_own_text_when_one_is_dropped() {
    let engine = load(smollm2());
    let cases = [10, 30, 50, 70].map(counting);
    let mut tasks: Vec<_> =
        cases.iter().map(|(prompt, _)| engine.complete(prompt, &greedy(16))).collect();
    assert_eq!(
        tasks.remove(0).blocking().filter(|event| matches!(event, Event::Text(_))).take(3).count(),
        3
    );
    for (task, (_, expected)) in tasks.into_iter().zip(&cases[1..]) {
        assert_eq!(end(task).unwrap().text, *expected);
    }
}

#[test]
fn requests_that_fit_alone_but_not_together_all_succeed() {
    let engine = load(smollm2().context(80));
    let cases = [10, 30, 50, 70].map(counting);
    let tasks: Vec<_> =
        cases.iter().map(|(prompt, _)| engine.complete(prompt, &greedy(16))).collect();
    let replies: Vec<_> = tasks.into_iter().map(|task| end(task).unwrap()).collect();
    assert!(
        replies.iter().zip(&cases).all(|(reply, (_, expected))| reply.text == *expected),
        "{replies:?}"
    );
    assert!(replies[3].timings.queue > replies[0].timings.decode);
}

#[test]
fn replies_that_outgrow_the_cache_take_turns_and_lose_nothing() {
    let (engine, _file) = parrot_with(&Parrot::endless(), |config| config.context(1024));
    let tasks = ["a", "b", "c"].map(|prompt| engine.complete(prompt, &greedy(1000)));
    std::thread::scope(|scope| {
        for task in tasks {
            scope.spawn(|| assert_eq!(stream(task).1.text, "la di ".repeat(500)));
        }
    });
}

#[test]
fn a_request_that_nobody_reads_gives_way_and_carries_on_later() {
    let (engine, _file) =
        parrot_with(&Parrot::endless(), |config| config.context(1024).parallel(1));
    let [unread, awaited] = ["a", "b"].map(|prompt| engine.complete(prompt, &greedy(1000)));
    assert_eq!(end(awaited).unwrap().finish_reason, FinishReason::Length);
    assert_eq!(stream(unread).1.text, "la di ".repeat(500));
}

#[test]
fn two_chats_each_keep_their_prefix_and_share_their_system_message() {
    let (engine, _file) = parrot(&Parrot::saying(["?"]));
    let system = Message::system("s".repeat(100));
    let mut chats =
        ["a", "b"].map(|letter| vec![system.clone(), Message::user(letter.repeat(300))]);
    let first = chats.clone().map(|chat| end(engine.chat(chat)).unwrap().usage);
    assert!(first[0].cached_tokens == 0 && first[1].cached_tokens > 100, "{first:?}");
    for (chat, first) in chats.iter_mut().zip(first) {
        chat.extend([Message::assistant("?"), Message::user("more")]);
        assert_eq!(
            end(engine.chat(chat.as_slice())).unwrap().usage.cached_tokens,
            first.prompt_tokens + 1
        );
    }
}

#[test]
fn a_cancel_inside_a_prefill_leaves_the_cache_sound() {
    let engine = load(smollm2());
    let (prompt, expected) = counting(10);
    let mut long =
        engine.complete(prompt.clone() + &" and so on".repeat(300), &greedy(1)).blocking();
    long.find(
        |event| matches!(event, Event::Progress(progress) if progress.stage == Stage::Prefill),
    )
    .unwrap();
    long.cancel_handle().cancel();
    assert_eq!(long.wait(), Err(Error::Cancelled));

    let reply = end(engine.complete(prompt, &greedy(16))).unwrap();
    assert_eq!((reply.text, reply.usage.cached_tokens), (expected, reply.usage.prompt_tokens - 1));
}

#[test]
fn a_thousand_immediate_cancels_leave_the_next_request_untouched() {
    let (engine, _file) = parrot(&Parrot::saying(["fine"]));
    for _ in 0..1000 {
        let task = engine.chat("hi");
        task.cancel();
        assert_eq!(events_and_end(task), (Vec::new(), Err(Error::Cancelled)));
    }
    assert_eq!(end(engine.chat("hi")).unwrap().text, "fine");
}
