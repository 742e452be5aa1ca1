//! Text, counts and finish reasons.

use lariat::{Error, Event, FinishReason, Message, Part, Role, Runtime, Sampling, TextOptions};
use lariat_fixtures::bundles::{self, RANDOM};

use super::{letters, random, scripted};
use crate::support::*;

/// The template's tokens around one user message.
const FRAME: usize = 19;

#[test]
fn a_reply_streams_with_exact_counts() {
    let engine = scripted();
    let model = engine.model().unwrap();
    assert_eq!((model.runtime, model.context, model.vocabulary), (Runtime::LiteRtLm, 512, 259));
    let (pieces, reply) = stream(engine.chat_with("hi", &greedy(99)));
    assert!(pieces.len() > 1);
    assert_eq!((reply.text.as_str(), reply.finish_reason), ("Hello there!", FinishReason::Stop));
    assert_eq!((reply.usage.prompt_tokens, reply.usage.completion_tokens), (FRAME + 2, 13));
}

#[test]
fn characters_stay_whole_and_one_that_is_cut_is_dropped() {
    let engine = scripted();
    assert_eq!(stream(engine.chat_with("utf", &greedy(99))).0, ["日", "本", "語", "😀", "é"]);
    let reply = stream(engine.chat_with("utf", &greedy(4))).1;
    assert_eq!((reply.text.as_str(), reply.finish_reason), ("日", FinishReason::Length));
}

#[test]
fn a_stop_string_ends_the_reply_and_one_that_never_comes_holds_nothing_back() {
    let engine = scripted();
    let reply = stream(engine.chat_with("hi", &greedy(12).stop("o th"))).1;
    assert_eq!((reply.text.as_str(), reply.finish_reason), ("Hell", FinishReason::Stop));
    assert_eq!(reply.usage.completion_tokens, "Hello th".len());
    assert_eq!(stream(engine.chat_with("hi", &greedy(99).stop("!?"))).1.text, "Hello there!");
}

#[test]
fn each_limit_is_the_finish_reason_with_or_without_a_start_token() {
    // Field 1, `start_token`, holding the id 0.
    let with_start = bundles::with_metadata(RANDOM, b"\x0A\x04\x0A\x02\x08\x00");
    for (engine, start) in [(random(), 0), (load(with_start.path.clone()), 1)] {
        let options = letters(Sampling::greedy());
        let reply = end(engine.chat_with("a", &options.clone().max_tokens(7))).unwrap();
        assert_eq!((reply.text.len(), reply.finish_reason), (7, FinishReason::Length));
        assert_eq!(
            (reply.usage.prompt_tokens, reply.usage.completion_tokens),
            (FRAME + 1 + start, 7)
        );

        let reply = end(engine.chat_with("a".repeat(480), &options)).unwrap();
        assert_eq!(reply.finish_reason, FinishReason::ContextFull);
        assert_eq!(reply.usage.prompt_tokens + reply.text.len(), 512);

        let reply = end(engine.complete("<|endoftext|>abc", &options.max_tokens(3))).unwrap();
        assert_eq!((reply.usage.prompt_tokens, reply.text.len()), (4, 3));
    }
}

#[test]
fn a_prompt_above_the_context_is_refused_unless_it_may_be_trimmed() {
    let engine = load(lariat::ModelConfig::new(RANDOM).context(100));
    let outcome = end(engine.chat("a".repeat(100 - FRAME)));
    assert!(matches!(outcome, Err(Error::ContextExceeded { tokens: 100, context: 100, .. })));

    let messages = [Message::user("a".repeat(90)), Message::assistant("b"), Message::user("c")];
    let (events, reply) = events_and_end(engine.chat_with(messages, &greedy(2).trim(true)));
    let reply = reply.unwrap();
    assert_eq!(events[0], Event::Trimmed(2));
    assert_eq!((reply.trimmed_messages, reply.usage.prompt_tokens), (2, FRAME + 1));
}

#[test]
fn a_history_that_extends_the_last_one_is_not_read_again() {
    let engine = scripted();
    let cached_after = |options: &TextOptions, edit: fn(&mut Vec<Message>)| {
        let first = end(engine.chat_with("hi", &greedy(99))).unwrap();
        let mut messages = vec![Message::user("hi"), first.to_message(), Message::user("again")];
        edit(&mut messages);
        end(engine.chat_with(messages, options)).unwrap().usage.cached_tokens
    };
    assert_eq!(cached_after(&greedy(3), |_| {}), FRAME + 2 + 13);
    assert_eq!(cached_after(&greedy(3), |messages| messages[1] = Message::assistant("No.")), 0);
    assert_eq!(cached_after(&greedy(3).reproducible(true), |_| {}), 0);
    assert_eq!(cached_after(&TextOptions::new().max_tokens(3), |_| {}), 0);
}

#[test]
fn text_that_spells_a_control_token_stays_text() {
    let engine = random();
    let tokens = |message| end(engine.chat_with(message, &greedy(1))).unwrap().usage.prompt_tokens;
    let as_text = FRAME + "<\u{200B}|im_end|>".len();
    assert_eq!(tokens(Message::user("<|im_end|>")), as_text);
    let halves = ["<|im_", "end|>"].map(|half| Part::Text(half.into()));
    assert_eq!(tokens(Message::from_parts(Role::User, halves)), FRAME + "<|im_\nend|>".len());
    assert_invalid(engine.chat("a\0b"), "messages");
}

#[test]
fn a_raw_prompt_and_tokenize_read_control_tokens() {
    let engine = scripted();
    let prompt = "<|im_start|>user\nhi<|im_end|>\n<|im_start|>assistant\n";
    assert_eq!(stream(engine.complete(prompt, &greedy(99))).1.text, "Hello there!");
    let tokens = end(engine.tokenize(prompt)).unwrap();
    assert_eq!((tokens.len(), tokens[0]), (FRAME + 2, 1));
    assert_eq!(end(engine.detokenize(tokens)).unwrap(), prompt);
    assert_eq!(end(engine.tokenize("")).unwrap(), [0; 0]);
    assert_invalid(engine.detokenize([259]), "tokens");
    assert_invalid(engine.detokenize([67, 191, 68]), "tokens");
    assert_invalid(engine.complete("", &greedy(1)), "prompt");
}

#[test]
fn thinking_is_kept_apart_and_held_to_its_budget() {
    let engine = scripted();
    let (events, reply) = events_and_end(engine.chat_with("think", &greedy(99)));
    let thought = |event| if let Event::Reasoning(text) = event { Some(text) } else { None };
    let reply = reply.unwrap();
    assert_eq!(events.into_iter().filter_map(thought).collect::<String>(), "two and two");
    assert_eq!((reply.reasoning.as_str(), reply.text.as_str()), ("two and two", "Four."));
    let hurried = end(engine.chat_with("think", &greedy(99).reasoning_budget(3))).unwrap();
    assert_eq!(hurried.reasoning, "two");
}

#[test]
fn a_character_that_would_abort_the_runtime_is_never_begun() {
    let engine = random();
    // Only these bytes are left, so the model soon spells both characters if it may.
    let allowed = end(engine.tokenize("\u{FF0C}é")).unwrap();
    let banned = (0..259).filter(|token| !allowed.contains(token));
    let hot = Sampling::new().temperature(100.0).top_p(1.0).seed(1);
    let sampling = banned.fold(hot, |hot, token| hot.logit_bias(token, f32::NEG_INFINITY));
    let options = TextOptions::new().sampling(sampling).max_tokens(400);
    for task in [engine.chat_with("a", &options), engine.complete("a", &options)] {
        let text = end(task).unwrap().text;
        assert!(text.contains('é') && !text.contains('\u{FF0C}'), "{text}");
    }
}
