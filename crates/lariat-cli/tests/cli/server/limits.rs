//! Large bodies, deep bodies, slow clients and full queues.

use std::io::Write;
use std::time::Duration;

use lariat_fixtures::Parrot;
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat, read_to_close};
use crate::support::eventually;

const HEAD: &str = "POST /v1/chat/completions HTTP/1.1\r\nHost: localhost\r\n";

#[test]
fn a_body_may_reach_the_limit_and_no_more() {
    let limit = 3 << 20;
    let rig = Rig::with([("hello", hello())], |config| config.max_body = limit);
    let mut body = chat(json!({})).to_string().into_bytes();
    body.resize(limit, b' ');
    // More than the memory for bodies, in all, so each must give its share back.
    for _ in 0..9 {
        rig.send("POST", CHAT, &[], &body).ok();
    }

    let announced = rig.connect(&format!("{HEAD}Content-Length: {}\r\n\r\n", limit + 1));
    assert!(read_to_close(announced).starts_with("HTTP/1.1 413"));
    let chunk = " ".repeat(limit + 1);
    let chunked = rig
        .connect(&format!("{HEAD}Transfer-Encoding: chunked\r\n\r\n{:x}\r\n{chunk}", chunk.len()));
    assert!(read_to_close(chunked).contains("body_too_large"));
}

#[test]
fn bodies_that_pile_up_get_a_429() {
    let rig = Rig::with([("hello", hello())], |config| config.max_body = 1000);
    let start = format!("{HEAD}Content-Length: 1000\r\n\r\n{}", " ".repeat(999));
    let mut unfinished = Vec::new();
    // Eight of them leave a byte too little for the probe. The probe can take the eighth's room, so
    // each try adds another.
    eventually(|| {
        unfinished.push(rig.connect(&start));
        rig.send("POST", CHAT, &[], b"[1,2,3,4]").status == 429
    });
    drop(unfinished);
    eventually(|| rig.post(CHAT, &chat(json!({}))).status == 200);
}

#[test]
fn nesting_and_the_count_of_values_are_bounded_outside_strings() {
    let rig = Rig::of(hello());
    let post = |metadata: String| {
        let body =
            format!(r#"{{"metadata":{metadata},"messages":[{{"role":"user","content":"hi"}}]}}"#);
        rig.send("POST", CHAT, &[], body.as_bytes())
    };
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    post(nested(119)).ok();
    post(format!(r#""\"{}\\""#, "[,".repeat(500))).ok();
    for depth in [120, 100_000] {
        assert!(post(nested(depth)).fails(400, "invalid_value").contains("120 levels"));
    }
    let many = format!("[{}0]", "0,".repeat(1_000_000));
    assert!(post(many).fails(400, "invalid_value").contains("1000000 JSON values"));
}

#[test]
fn clients_that_send_too_slowly_are_cut_off() {
    let rig = Rig::with([("hello", hello())], |config| {
        config.client_timeout = Duration::from_millis(300)
    });
    assert_eq!(read_to_close(rig.connect("")), "");
    assert!(!read_to_close(rig.connect(HEAD)).contains("200"));

    let mut trickle = rig.connect(&format!("{HEAD}Content-Length: 100000\r\n\r\n"));
    let answer = trickle.try_clone().unwrap();
    let answer = std::thread::spawn(|| read_to_close(answer));
    eventually(|| trickle.write_all(b" ").is_err() || answer.is_finished());
    assert!(answer.join().unwrap().contains("body_too_slow"));
}

#[test]
fn a_client_that_never_reads_is_cut_off_and_cancelled() {
    // Long tokens fill the socket's buffers soon.
    let wordy = Parrot { endless: true, ..Parrot::saying(["a".repeat(2000), "b".repeat(2000)]) };
    let rig =
        Rig::with([("wordy", wordy)], |config| config.client_timeout = Duration::from_secs(2));
    let _unread = rig.leave(CHAT, &chat(json!({ "stream": true })));
    eventually(|| {
        rig.has_metric(r#"lariat_requests_total{model="wordy",outcome="disconnected"} 1"#)
    });
}

#[test]
fn a_full_queue_is_a_429_until_a_place_is_free() {
    let models = [("endless", Parrot::endless()), ("hello", hello())];
    let rig = Rig::with(models, |config| config.engine.limits.max_pending = 3);
    let short = |more: usize| {
        chat(json!({ "model": "endless", "max_tokens": 1, "n": more, "stream": true }))
    };
    let two = rig.stream(CHAT, &chat(json!({ "model": "endless", "n": 2 })));

    let busy = rig.post(CHAT, &short(2));
    busy.fails(429, "queue_full");
    assert_eq!(busy.headers["retry-after"], "1");
    assert_eq!(rig.health()["pending"], 2);
    rig.post(CHAT, &short(4)).refuses("n");
    assert_eq!(rig.post(CHAT, &short(1)).status, 200);
    rig.post(CHAT, &chat(json!({ "model": "hello", "n": 3 }))).ok();

    drop(two);
    eventually(|| rig.health()["pending"] == 0);
    assert_eq!(rig.post(CHAT, &short(3)).status, 200);
}
