//! Two runtimes in one program.

use std::time::Duration;

use lariat::{Engine, EngineConfig, ErrorKind, Limits, ModelConfig, Runtime};
use lariat_fixtures::Parrot;
use lariat_fixtures::bundles::{self, SCRIPTED};

use crate::support::*;

fn says(engine: &Engine) -> String {
    end(engine.chat_with("hi", &greedy(99))).unwrap().text
}

#[test]
fn both_runtimes_work_side_by_side_and_set_model_routes_by_header() {
    let (llama, gguf) = parrot(&Parrot::saying(["Squawk"]));
    let litert = load(SCRIPTED);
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
