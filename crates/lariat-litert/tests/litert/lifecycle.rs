//! Closes, unread streams and damaged files, in thread isolation.

use lariat::{Engine, Error, ErrorKind, ModelConfig, Sampling};
use lariat_fixtures::bundles::{self, HEADER};

use super::{letters, scripted};
use crate::support::*;

fn says(engine: &Engine) -> String {
    end(engine.chat_with("hi", &greedy(99))).unwrap().text
}

#[test]
fn an_unread_stream_holds_up_no_other_request() {
    let engine = scripted();
    let unread = engine.chat_with("a", &letters(Sampling::greedy()));
    assert_eq!(says(&engine), "Hello there!");
    assert_eq!(stream(unread).1.text.len(), 492);
}

#[test]
fn a_close_in_mid_reply_ends_every_request_and_is_verified() {
    let engine = scripted();
    let ask = || engine.chat_with("a", &letters(Sampling::greedy())).blocking();
    let mut tasks: Vec<_> = (0..50).map(|_| ask()).collect();
    tasks[0].next();
    end(engine.close()).unwrap();
    let outcomes: Vec<_> = tasks.into_iter().map(|task| task.wait().err()).collect();
    assert!(outcomes.iter().flatten().all(|error| *error == Error::Closed), "{outcomes:?}");
    assert_eq!(outcomes[49], Some(Error::Closed));
}

#[test]
fn bundles_that_are_cut_or_have_a_damaged_header_are_refused_or_still_right() {
    let (engine, mut random) = (scripted(), fastrand::Rng::with_seed(5));
    for round in 0..200 {
        let is_cut = round % 4 == 0;
        let file = bundles::damaged((!is_cut).then_some(HEADER), |most| random.usize(..most));
        match end(engine.set_model(ModelConfig::from(file.path.clone()).threads(1))) {
            Ok(()) => assert!(!is_cut && says(&engine) == "Hello there!", "round {round}"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Model, "round {round}: {error}"),
        }
    }
    end(engine.close()).unwrap();
}

#[test]
fn a_cancel_stops_the_runtime_before_the_reply_is_whole() {
    use lariat_core::{Complete, LoadSpec, Monitor, Provider};

    let spec = LoadSpec {
        weights: vec![bundles::SCRIPTED.into()],
        home: lariat_hub::Store::from_env().unwrap().home().into(),
        settings: ModelConfig::default().threads(1),
        ..LoadSpec::default()
    };
    let monitor = Monitor { cancel: &Default::default(), report: &|_| {} };
    let mut backend = lariat_litert::LiteRtLm.load(&spec, monitor).unwrap().backend;
    let job = Complete { prompt: "a".into(), options: letters(Sampling::greedy()) }.into();
    // Each token that the runtime makes is a heartbeat, even after a cancel.
    let whole = lariat_fixtures::trace(&mut *backend, &job, |_| false).heartbeats;
    let mut cancelled = || {
        let trace = lariat_fixtures::trace(&mut *backend, &job, |trace| trace.heartbeats > 0);
        assert_eq!(trace.outcome, Some(Err(Error::Cancelled)));
        trace.heartbeats
    };
    // The runtime has its own thread, which can be far ahead on a busy machine.
    assert!(whole > 400 && (0..20).any(|_| cancelled() < whole / 10));
}

#[test]
fn a_conversation_is_carried_on_only_under_its_own_salt() {
    let engine = scripted();
    for (salt, is_reused) in [("a", true), ("b", false)] {
        let mut history = vec![lariat::Message::user("hi")];
        let first = end(engine.chat_with(history.clone(), &greedy(99).cache_salt("a"))).unwrap();
        history.extend([first.to_message(), lariat::Message::user("hi")]);
        let second = end(engine.chat_with(history, &greedy(99).cache_salt(salt))).unwrap();
        assert_eq!(second.usage.cached_tokens > 0, is_reused);
    }
}
