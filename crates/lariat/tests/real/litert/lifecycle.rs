//! Cancels, closes, timeouts and damaged files, in thread isolation.

use std::time::Duration;

use lariat::{Engine, EngineConfig, Error, ErrorKind, Limits, ModelConfig, Runtime, Sampling};
use lariat_fixtures::Parrot;
use lariat_fixtures::bundles::{self, HEADER, SCRIPTED};

use super::{letters, scripted};
use crate::support::*;

fn says(engine: &Engine) -> String {
    end(engine.chat_with("hi", &greedy(99))).unwrap().text
}

#[test]
fn both_runtimes_work_side_by_side_and_set_model_routes_by_header() {
    let (llama, gguf) = parrot(&Parrot::saying(["Squawk"]));
    let litert = scripted();
    std::thread::scope(|scope| {
        scope.spawn(|| (0..20).for_each(|_| assert_eq!(says(&llama), "Squawk")));
        (0..20).for_each(|_| assert_eq!(says(&litert), "Hello there!"));
    });
    // This copy is named `model.gguf`.
    let misnamed = bundles::with_metadata(SCRIPTED, b"");
    end(llama.set_model(ModelConfig::from(misnamed.path.clone()).threads(1))).unwrap();
    end(litert.set_model(ModelConfig::from(gguf.path.clone()).threads(1))).unwrap();
    assert_eq!((says(&llama), says(&litert)), ("Hello there!".into(), "Squawk".into()));
    assert_eq!(llama.model().unwrap().runtime, Runtime::LiteRtLm);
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
fn after_a_load_times_out_nothing_claims_cleanup_and_no_other_runtime_takes_over() {
    let engine =
        Engine::new(EngineConfig::new().limits(Limits::new().load_timeout(Duration::ZERO)));
    let kind = |task| end::<()>(task).unwrap_err().kind();
    assert_eq!(kind(engine.set_model(ModelConfig::new(SCRIPTED).threads(1))), ErrorKind::TimedOut);
    let gguf = Parrot::saying(["a"]).file();
    assert_eq!(kind(engine.set_model(gguf.path.clone())), ErrorKind::CleanupUnverified);
    for _retry in 0..3 {
        let callers: Vec<_> = (0..4).map(|_| engine.clone().close()).collect();
        callers.into_iter().for_each(|close| assert_eq!(kind(close), ErrorKind::CleanupUnverified));
    }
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
