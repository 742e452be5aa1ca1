//! Models that do not all fit: refusals, and unloading the least recently used.

use std::num::NonZeroUsize;

use lariat_fixtures::Parrot;
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Client, Rig, chat};
use crate::support::eventually;

fn ask(server: &Client, model: &str) {
    server.post(CHAT, &chat(json!({ "model": model, "max_tokens": 1 }))).ok();
}

fn loaded(server: &Client) -> String {
    let health = server.get("/health").parsed();
    let ready = health["models"].as_array().unwrap().iter().filter(|it| it["status"] == "ready");
    ready.map(|model| model["id"].as_str().unwrap()).collect()
}

#[test]
fn max_loaded_unloads_the_least_recently_used_of_twelve() {
    let models = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k", "l"];
    let rig = Rig::with(models.map(|name| (name, hello())), |config| {
        config.max_loaded = NonZeroUsize::new(2);
    });
    ["a", "b", "a", "c"].iter().for_each(|model| ask(&rig, model));
    assert_eq!(loaded(&rig), "ac");
    std::thread::scope(|scope| models.map(|model| drop(scope.spawn(|| ask(&rig, model)))));
    assert_eq!(loaded(&rig).len(), 2);
}

#[test]
fn an_idle_model_goes_before_a_busy_one_which_finishes_its_requests_first() {
    let models = [("a", Parrot::endless()), ("b", Parrot::endless()), ("c", hello())];
    let rig = Rig::with(models, |config| config.max_loaded = NonZeroUsize::new(2));
    let stream = |model| rig.stream(CHAT, &chat(json!({ "model": model })));
    let mut first = stream("a");
    ask(&rig, "b");
    ask(&rig, "c");
    assert_eq!(loaded(&rig), "ac");

    let _second = stream("b");
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| ask(&rig, "c"));
        eventually(|| rig.get("/health").parsed()["models"][2]["status"] == "loading");
        assert!(first.nth(500).unwrap()["choices"].is_array() && !waiting.is_finished());
        drop(first);
    });
    assert_eq!(loaded(&rig), "bc");
}

#[test]
#[cfg(target_os = "linux")]
fn a_context_that_cannot_fit_is_a_503_with_both_numbers() {
    let vast = Parrot { width: 256, ..hello() }.file();
    let server =
        super::costly::Capped::start(&["--context=8000000", "-m", vast.path.to_str().unwrap()]);
    let message = server.1.post(CHAT, &chat(json!({}))).fails(503, "out_of_memory");
    let numbers: Vec<u64> = message.split(' ').filter_map(|word| word.parse().ok()).collect();
    // A cell has 256 keys and 256 values, of two bytes each.
    assert!(matches!(numbers[..], [7812..20_000, 100..1430, 1430]), "{message}");
    assert_eq!(server.1.get("/health").parsed()["models"][0]["status"], "failed");
}
