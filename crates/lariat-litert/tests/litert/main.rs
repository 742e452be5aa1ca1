//! This backend on the real LiteRT-LM, which `lariat runtime install litert` must have installed.

mod bundle;
mod chat;
mod error_text;
mod lifecycle;
mod options;
mod sessions;
mod system_messages;
mod tools;

use lariat::{Engine, Error, Sampling, Task, TextOptions};
use lariat_fixtures::bundles::{RANDOM, SCRIPTED};
use lariat_testing::{self as support, end, load};

fn scripted() -> Engine {
    load(SCRIPTED)
}

fn random() -> Engine {
    load(RANDOM)
}

/// Leaves the tiny bundles only the letters, so that they never stop by themselves.
fn letters(sampling: Sampling) -> TextOptions {
    let others = (0..259).filter(|token| !(67..93).contains(token));
    let sampling =
        others.fold(sampling, |sampling, token| sampling.logit_bias(token, f32::NEG_INFINITY));
    TextOptions::new().sampling(sampling)
}

#[track_caller]
fn assert_unsupported<T: std::fmt::Debug>(task: Task<T>, name: &str) {
    match end(task) {
        Err(Error::Unsupported { feature, .. }) => assert!(feature.contains(name), "{feature}"),
        other => panic!("expected {name} to be unsupported, got {other:?}"),
    }
}
