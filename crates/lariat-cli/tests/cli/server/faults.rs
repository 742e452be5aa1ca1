//! Workers that die or freeze, and clients that leave.

use std::time::Duration;

use lariat_fixtures::Parrot;
use rustix::process::Signal;
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat, kinds, with};
use crate::support::eventually;

fn two_models() -> Rig {
    Rig::with([("victim", Parrot::endless()), ("other", Parrot::endless())], |config| {
        config.engine.limits.ping_timeout = Duration::from_secs(5);
    })
}

/// `meanwhile` runs between the signal and the error.
fn survives(signal: Signal, code: &str, meanwhile: impl FnOnce(&Rig)) {
    let rig = two_models();
    let mut other = rig.stream(CHAT, &chat(json!({ "model": "other" })));
    let mut victim = rig.stream(CHAT, &chat(json!({ "model": "victim" })));
    assert!(victim.nth(3).unwrap()["choices"][0]["delta"]["content"].is_string());
    let first_worker = rig.worker();
    rig.signal_worker(signal);
    meanwhile(&rig);

    let last = victim.last().unwrap();
    assert_eq!(
        (&last["error"]["code"], &last["error"]["type"]),
        (&json!(code), &json!("server_error"))
    );
    let health = rig.get("/health").ok();
    assert_eq!(
        (&health["status"], &health["models"][0]["status"]),
        (&json!("degraded"), &json!("crashed"))
    );
    assert_eq!(
        (&health["models"][1]["status"], &health["models"][1]["pending"]),
        (&json!("ready"), &json!(1))
    );
    assert!(other.nth(100).unwrap()["choices"][0]["delta"]["content"].is_string());

    let next = rig.post(CHAT, &chat(json!({ "model": "victim", "max_tokens": 2 }))).ok();
    assert_eq!(next["choices"][0]["message"]["content"], "la di ");
    assert_ne!(rig.worker(), first_worker);
    assert_eq!(rig.get("/health").ok()["status"], "ok");
    assert!(
        rig.has_metric(&format!(r#"lariat_requests_total{{model="victim",outcome="{code}"}} 1"#))
    );
}

#[test]
fn a_killed_worker_fails_its_own_stream_only() {
    survives(Signal::KILL, "worker_lost", |_| {});
}

#[test]
fn a_frozen_worker_shows_in_health_and_fails_its_own_stream_only() {
    survives(Signal::STOP, "timed_out", |rig| {
        eventually(|| {
            let health = rig.get("/health");
            health.status == 503 && health.parsed()["models"][0]["status"] == "unresponsive"
        });
    });
}

#[test]
fn a_kill_is_a_502_for_a_client_that_is_not_streaming() {
    let rig = Rig::of(Parrot::endless());
    let _started = rig.stream(CHAT, &chat(json!({})));
    std::thread::scope(|scope| {
        let waiting = scope.spawn(|| rig.post(CHAT, &chat(json!({}))));
        eventually(|| rig.health()["pending"] == 2);
        // The worker must have the request, or the next worker would be given it.
        rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
        rig.signal_worker(Signal::KILL);
        waiting.join().unwrap().fails(502, "worker_lost");
    });
}

#[test]
fn a_disconnect_cancels_whether_streaming_waiting_or_queued() {
    let rig =
        Rig::with([("one", Parrot::endless())], |config| config.models[0].1.parallel = Some(1));
    rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
    let worker = rig.worker();
    let clients = [false, true, false, true]
        .map(|stream| rig.leave(CHAT, &chat(json!({ "stream": stream }))));
    eventually(|| rig.health()["pending"] == 4);
    drop(clients);
    eventually(|| rig.has_metric(r#"lariat_requests_total{model="one",outcome="disconnected"} 4"#));

    // There is one slot, so this is answered only if the native work has let it go.
    rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
    assert_eq!(rig.worker(), worker);
}

#[test]
fn the_request_timeout_ends_a_stream_with_an_error() {
    let rig = Rig::with([("endless", Parrot::endless())], |config| {
        config.request_timeout = Duration::from_secs(3)
    });
    assert_eq!(rig.stream(CHAT, &chat(json!({}))).last().unwrap()["error"]["code"], "timed_out");
}

#[test]
fn a_model_that_does_not_load_is_reported_and_tried_again() {
    let file = lariat_fixtures::ModelFile::new(b"<!doctype html>");
    let rig = Rig::of_model(file.path.clone());
    assert!(rig.post(CHAT, &chat(json!({}))).fails(500, "model_failed").contains("HTML"));
    assert_eq!(rig.health()["status"], "failed");

    std::fs::write(&file.path, hello().bytes()).unwrap();
    rig.post(CHAT, &chat(json!({}))).ok();
    assert_eq!(rig.health()["status"], "ready");
}

fn other_dialects() -> [(&'static str, serde_json::Value); 2] {
    [("/v1/responses", json!({ "input": "hi" })), ("/v1/messages", chat(json!({})))]
}

#[test]
fn a_kill_ends_a_stream_with_its_own_dialects_error() {
    let rig = Rig::of(Parrot::endless());
    let [responses, messages] = other_dialects().map(|(route, request)| {
        let mut stream = rig.stream(route, &request);
        assert!(!stream.nth(5).unwrap()["delta"].is_null());
        rig.signal_worker(Signal::KILL);
        Vec::from_iter(stream.skip_while(|event| !event["delta"].is_null()))
    });
    assert_eq!(kinds(&responses), ["error", "response.failed"]);
    assert_eq!(
        (&responses[0]["code"], &responses[1]["response"]["status"]),
        (&json!("worker_lost"), &json!("failed"))
    );
    assert_eq!(
        (kinds(&messages), &messages[0]["error"]["type"]),
        (vec!["error"], &json!("api_error"))
    );
}

/// Each request would take a minute or more, or waits for a worker that is stopped.
#[test]
fn a_disconnect_ends_the_work_of_every_other_route() {
    let rig = Rig::with([("talker", Parrot::endless())], |config| {
        config.engine.limits.ping_timeout = Duration::from_secs(300);
        config.engine.limits.cancel_grace = Duration::from_secs(300);
        config.models.push((
            "ranker".into(),
            lariat::ModelConfig::from(lariat_fixtures::MS_MARCO).threads(1),
        ));
    });
    let pending = || {
        let health = rig.get("/health").parsed();
        health["models"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["pending"].as_u64().unwrap())
            .sum::<u64>()
    };
    let leave = |route: &str, request: &serde_json::Value| {
        let client = rig.leave(route, request);
        eventually(|| pending() == 1);
        drop(client);
        eventually(|| pending() == 0);
    };
    rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
    let worker = rig.worker();
    for (route, request) in other_dialects() {
        [false, true]
            .iter()
            .for_each(|stream| leave(route, &with(request.clone(), json!({ "stream": stream }))));
    }
    rig.signal_worker(Signal::STOP);
    leave("/v1/messages/count_tokens", &chat(json!({})));
    leave("/tokenize", &json!({ "content": "a" }));
    leave("/detokenize", &json!({ "tokens": [1] }));
    rig.signal_worker(Signal::CONT);
    assert!(rig.has_metric(r#"lariat_requests_total{model="talker",outcome="disconnected"} 7"#));
    rig.post(CHAT, &chat(json!({ "max_tokens": 1 }))).ok();
    assert_eq!(rig.worker(), worker);

    rig.post("/v2/rerank", &json!({ "query": "a", "documents": ["b"] })).ok();
    leave("/v2/rerank", &json!({ "query": "a", "documents": vec!["long ".repeat(500); 2000] }));
    assert!(rig.has_metric(r#"lariat_requests_total{model="ranker",outcome="disconnected"} 1"#));
}
