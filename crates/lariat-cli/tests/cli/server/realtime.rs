//! The server's rules on `/v1/realtime`. OpenAI's own client tests the protocol, in `tests/clients`.

use std::net::TcpStream;
use std::num::NonZeroUsize;
use std::time::Duration;

use lariat_fixtures::Parrot;
use serde_json::{Value, json};
use tungstenite::{ClientRequestBuilder, HandshakeError, Message, WebSocket};

use super::recipes::hello;
use super::rig::*;
use crate::support::eventually;

struct Socket(WebSocket<TcpStream>);

/// The session, or the status that refused it.
fn connect(rig: &Rig, query: &str, headers: &[(&str, &str)]) -> Result<Socket, u16> {
    let url = format!("ws://{}/v1/realtime?{query}", rig.address).parse().unwrap();
    let request = headers
        .iter()
        .fold(ClientRequestBuilder::new(url), |all, (name, value)| all.with_header(*name, *value));
    let stream = TcpStream::connect(rig.address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    match tungstenite::client(request, stream) {
        Ok((socket, _)) => Ok(Socket(socket)),
        Err(HandshakeError::Failure(tungstenite::Error::Http(refusal))) => {
            Err(refusal.status().as_u16())
        }
        Err(other) => panic!("{other}"),
    }
}

impl Socket {
    fn send(&mut self, event: Value) {
        self.0.send(Message::text(event.to_string())).unwrap();
    }

    fn until(&mut self, kind: &str) -> Value {
        loop {
            let Message::Text(text) = self.0.read().unwrap() else { continue };
            let event: Value = serde_json::from_str(&text).unwrap();
            if event["type"] == kind {
                return event;
            }
            assert_ne!(event["type"], "error", "{event}");
        }
    }

    /// The code of the error that ends the session, and that of its close.
    fn ending(&mut self) -> (String, u16) {
        let error = self.until("error")["error"]["code"].as_str().unwrap().to_owned();
        let Ok(Message::Close(Some(frame))) = self.0.read() else {
            panic!("no close after {error}")
        };
        (error, frame.code.into())
    }

    fn begin_reply(&mut self) {
        self.send(json!({ "type": "response.create" }));
        self.until("response.output_text.delta");
    }
}

#[test]
fn the_key_and_the_origin_are_checked_before_the_upgrade() {
    let rig = Rig::with([("parrot", hello())], |config| config.api_key = Some("sesame".into()));
    let key = ("Authorization", "Bearer sesame");
    let status = |query, headers: &[(&str, &str)]| connect(&rig, query, headers).err();
    assert_eq!(status("", &[]), Some(401));
    assert_eq!(
        status("", &[("Sec-WebSocket-Protocol", "realtime, openai-insecure-api-key.wrong")]),
        Some(401)
    );
    assert_eq!(status("", &[key, ("Origin", "https://other.example")]), Some(403));
    assert_eq!(status("colour=red", &[key]), Some(400));
    assert_eq!(
        status("", &[("Sec-WebSocket-Protocol", "realtime, openai-insecure-api-key.sesame")]),
        None
    );
    let session = connect(&rig, "model=gpt-realtime", &[key]).unwrap().until("session.created");
    assert_eq!(
        (&session["session"]["model"], &session["session"]["output_modalities"]),
        (&json!("parrot"), &json!(["text"]))
    );
}

#[test]
fn a_plain_request_an_event_that_is_too_large_and_too_many_sessions_are_refused() {
    let rig = Rig::with([("parrot", hello())], |config| config.max_body = 10_000);
    assert_eq!(rig.get("/v1/realtime").status, 426);
    let mut sockets: Vec<_> = (0..64).map(|_| connect(&rig, "", &[]).unwrap()).collect();
    assert_eq!(connect(&rig, "", &[]).err(), Some(429));
    sockets[0].send(json!({ "type": "input_audio_buffer.append", "audio": "A".repeat(10_000) }));
    assert_eq!(sockets[0].ending(), ("body_too_large".into(), 1009));
    eventually(|| connect(&rig, "", &[]).is_ok());
}

#[test]
fn a_client_that_hangs_up_or_stops_reading_loses_its_work_and_its_place() {
    let rig = Rig::with([("parrot", Parrot::endless())], |config| {
        config.client_timeout = Duration::from_secs(2)
    });
    let mut socket = connect(&rig, "", &[]).unwrap();
    socket.begin_reply();
    drop(socket);
    eventually(|| rig.health()["pending"] == 0);

    let mut socket = connect(&rig, "", &[]).unwrap();
    socket.begin_reply();
    assert_eq!(rig.health()["pending"], 1);
    eventually(|| rig.health()["pending"] == 0);
}

#[test]
fn an_idle_client_stays_for_as_long_as_it_answers_pings() {
    let rig =
        Rig::with([("parrot", hello())], |config| config.client_timeout = Duration::from_secs(2));
    let mut socket = connect(&rig, "", &[]).unwrap();
    socket.until("session.created");
    for _ in 0..3 {
        assert!(socket.0.read().unwrap().is_ping());
        socket.0.flush().unwrap();
    }
    socket.begin_reply();
    eventually(|| rig.health()["pending"] == 0);
    assert_eq!(socket.ending(), ("client_silent".into(), 1008));
}

#[test]
fn a_drain_closes_idle_sessions_and_lets_a_response_end() {
    let mut rig = Rig::of(Parrot::endless());
    let (mut idle, mut busy) = (connect(&rig, "", &[]).unwrap(), connect(&rig, "", &[]).unwrap());
    busy.begin_reply();
    rig.stopper.drain();
    assert_eq!(idle.ending(), ("shutting_down".into(), 1001));
    busy.send(json!({ "type": "response.cancel" }));
    assert_eq!(busy.until("response.done")["response"]["status"], "cancelled");
    assert_eq!(busy.ending(), ("shutting_down".into(), 1001));
    rig.join().unwrap();
}

#[test]
fn a_session_gives_its_model_up_when_another_needs_the_room() {
    let rig = Rig::with([("a", hello()), ("b", hello())], |config| {
        config.max_loaded = NonZeroUsize::new(1)
    });
    assert_eq!(connect(&rig, "", &[]).unwrap().ending(), ("invalid_value".into(), 1011));
    let mut socket = connect(&rig, "model=a", &[]).unwrap();
    socket.begin_reply();
    assert_eq!(rig.post(CHAT, &chat(json!({ "model": "b" }))).status, 200);
    assert_eq!(socket.ending(), ("model_unloaded".into(), 1001));
}
