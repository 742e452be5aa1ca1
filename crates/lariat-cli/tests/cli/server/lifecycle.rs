//! Choosing, loading and unloading models, and shutting down.

use std::net::TcpStream;
use std::time::Duration;

use lariat::ModelConfig;
use lariat_fixtures::{Parrot, TTS};
use rustix::process::{Signal, kill_process, test_kill_process};
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat, joined};
use crate::support::eventually;

#[test]
fn models_are_chosen_by_name_and_each_loads_once_in_its_own_process() {
    let rig = Rig::with([("hello", hello()), ("org/\"bye\"", Parrot::saying(["Bye"]))], |_| {});
    assert!(
        rig.post(CHAT, &chat(json!({ "model": "gpt" })))
            .fails(404, "model_not_found")
            .contains("hello")
    );
    rig.post(CHAT, &chat(json!({}))).refuses("model");
    rig.post(CHAT, &chat(json!({ "model": "hello", "temperature": -1 }))).refuses("temperature");
    assert_eq!(
        rig.health(),
        json!({ "id": "hello", "status": "unloaded", "pending": 0, "worker_pid": null })
    );

    std::thread::scope(|scope| {
        for (model, text) in [("hello", "Hello there!"), ("org/\"bye\"", "Bye")].repeat(4) {
            let rig = &rig;
            scope.spawn(move || {
                let reply = rig.post(CHAT, &chat(json!({ "model": model }))).ok();
                assert_eq!(
                    (&reply["model"], &reply["choices"][0]["message"]["content"]),
                    (&json!(model), &json!(text))
                );
            });
        }
    });
    let health = rig.get("/health").ok();
    assert_ne!(health["models"][0]["worker_pid"], health["models"][1]["worker_pid"]);
    assert!(rig.has_metric(r#"lariat_model_loads_total{model="org/\"bye\"",outcome="ok"} 1"#));
    assert!(
        rig.has_metric(
            r#"lariat_http_responses_total{route="/v1/chat/completions",status="200"} 8"#
        )
    );
    assert_eq!(rig.get("/v1/models/org/%22bye%22").ok()["context_length"], 4096);
}

#[test]
fn a_shared_setting_spares_a_model_that_cannot_have_it_unless_that_is_alone() {
    let speaker = ModelConfig::new(TTS.weights)
        .projector(TTS.projector)
        .parallel(2)
        .image_tokens(64)
        .threads(1);
    let request = json!({ "model": "model", "input": "Hi." });
    let among_others = Rig::with([("hello", hello())], |config| {
        config.models.push(("model".into(), speaker.clone()))
    });
    assert_eq!(among_others.post("/v1/audio/speech", &request).status, 200);
    assert!(Rig::of_model(speaker).post("/v1/audio/speech", &request).text().contains("parallel"));
}

#[test]
fn an_idle_model_is_unloaded_and_a_busy_one_is_not() {
    let idle = Duration::from_millis(100);
    let rig =
        Rig::with([("endless", Parrot::endless())], |config| config.idle_timeout = Some(idle));
    let stream = rig.stream(CHAT, &chat(json!({})));
    let worker = rig.worker();
    std::thread::sleep(idle * 3);
    assert_eq!(rig.health()["status"], "ready");

    drop(stream);
    eventually(|| rig.health()["status"] == "unloaded" && test_kill_process(worker).is_err());
    rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
}

#[test]
fn requests_that_race_unloads_and_abandoned_loads_all_succeed() {
    let rig = Rig::with([("hello", hello())], |config| {
        config.idle_timeout = Some(Duration::from_millis(2))
    });
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..25 {
        let leaving = random.bool().then(|| rig.leave(CHAT, &chat(json!({}))));
        std::thread::sleep(Duration::from_micros(random.u64(..5000)));
        drop(leaving);
        rig.post(CHAT, &chat(json!({}))).ok();
    }
}

#[test]
fn asking_what_a_model_can_do_does_not_keep_it_loaded() {
    let rig = Rig::of(hello());
    assert_eq!(rig.get("/v1/models").ok()["data"][0]["capabilities"], json!(null));
    let capabilities = rig.get("/v1/models/parrot").ok()["capabilities"].take();
    assert!(capabilities.as_array().unwrap().contains(&json!("chat")));
    eventually(|| rig.health()["worker_pid"].is_null());
    assert_eq!(rig.get("/v1/models").ok()["data"][0]["capabilities"], capabilities);
}

#[test]
fn a_drain_closes_the_port_and_lets_a_stream_finish() {
    let mut rig = Rig::of(Parrot::endless());
    let _idle = rig.connect("");
    let stream = rig.stream(CHAT, &chat(json!({ "max_tokens": 2000 })));
    // Holds the reply unfinished until the drain has surely begun.
    let worker = rig.worker();
    rig.signal_worker(Signal::STOP);
    rig.stopper.drain();
    eventually(|| TcpStream::connect(rig.address).is_err());
    kill_process(worker, Signal::CONT).unwrap();

    let chunks: Vec<_> = stream.collect();
    assert_eq!(joined(&chunks, "/choices/0/delta/content"), "la di ".repeat(1000));
    assert_eq!(chunks.last().unwrap(), "[DONE]");
    rig.join().unwrap();
    assert!(test_kill_process(worker).is_err());
}

#[test]
fn a_stream_that_outlasts_the_drain_gets_an_error() {
    let mut rig = Rig::with([("endless", Parrot::endless())], |config| {
        config.drain_timeout = Duration::from_millis(50)
    });
    let stream = rig.stream(CHAT, &chat(json!({})));
    rig.stopper.drain();
    assert_eq!(stream.last().unwrap()["error"]["code"], "shutting_down");
    rig.join().unwrap();
}
