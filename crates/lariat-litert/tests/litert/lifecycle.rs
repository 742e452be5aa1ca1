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
