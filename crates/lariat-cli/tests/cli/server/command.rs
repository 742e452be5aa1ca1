//! `lariat serve`: its flags and signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};

use lariat_fixtures::Parrot;
use lariat_fixtures::bundles::SCRIPTED;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::{Value, json};

use crate::support::{eventually, lariat, run, with_model};

struct Serving {
    child: Child,
    address: String,
    models: Value,
}

impl Serving {
    fn start(command: &mut Command) -> Self {
        let mut child = command.args(["--port", "0", "--json"]).spawn().unwrap();
        let line = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let mut ready: Value = serde_json::from_str(&line).unwrap();
        let address = ready["url"].as_str().unwrap().replace("http://", "");
        Self { child, address, models: ready["models"].take() }
    }

    /// Returns once the response has begun. HTTP/1.0 spares it chunks.
    fn send(&self, line: &str, body: &str) -> BufReader<TcpStream> {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let head = format!("Authorization: Bearer sesame\r\nContent-Length: {}", body.len());
        socket.write_all(format!("{line} HTTP/1.0\r\n{head}\r\n\r\n{body}").as_bytes()).unwrap();
        let mut response = BufReader::new(socket);
        response.by_ref().lines().find(|line| line.as_ref().unwrap().is_empty());
        response
    }

    fn stream(&self, max_tokens: i64) -> BufReader<TcpStream> {
        self.send(
            "POST /v1/completions",
            &json!({ "prompt": "a", "stream": true, "max_tokens": max_tokens }).to_string(),
        )
    }

    fn health(&self) -> Value {
        serde_json::from_reader(self.send("GET /health", "")).unwrap()
    }

    fn worker(&self) -> Pid {
        Pid::from_raw(self.health()["models"][0]["worker_pid"].as_i64().unwrap() as i32).unwrap()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn sigterm_drains_and_exits_0_while_ctrl_c_stops_and_exits_130() {
    let model = Parrot::endless().file();
    for (signal, max_tokens, last_words, code) in
        [(Signal::TERM, 3000, "[DONE]", 0), (Signal::INT, -1, "shutting_down", 130)]
    {
        let mut server =
            Serving::start(&mut with_model(&["serve", "--context", "131072"], &model.path));
        let (stream, worker) = (server.stream(max_tokens), server.worker());
        kill_process(Pid::from_child(&server.child), signal).unwrap();
        let events = std::io::read_to_string(stream).unwrap();
        assert!(events.trim().lines().last().unwrap().contains(last_words));
        assert_eq!(server.child.wait().unwrap().code(), Some(code));
        eventually(|| test_kill_process(worker).is_err());
    }
}

#[test]
fn models_repeat_with_names_and_can_be_kept_loaded() {
    let model = Parrot::endless().file();
    let named = format!("second={}", model.path.display());
    let mut command = with_model(&["serve", "--keep-loaded", "-m", &named], &model.path);
    let server = Serving::start(command.env("LARIAT_API_KEY", "sesame"));
    assert_eq!(server.models, json!(["second", "model"]));
    assert_eq!(server.health()["models"][1]["status"], "ready");

    let guarded =
        Serving::start(with_model(&["serve"], &model.path).env("LARIAT_API_KEY", "another"));
    assert!(std::io::read_to_string(guarded.stream(1)).unwrap().contains("invalid_api_key"));
    let port = guarded.address.rsplit(':').next().unwrap();
    run(&mut with_model(&["serve", "--port", port], &model.path), "").fails(1, "cannot listen on");
}

#[test]
fn wrong_flags_and_sources_are_refused_at_the_start() {
    for (args, code, message) in [
        ("-m a.gguf --host 0.0.0.0", 2, "--allow-no-key"),
        ("-m a.gguf --cors app.example", 2, "--cors"),
        ("-m a.gguf --parallel 0", 2, "parallel"),
        ("-m a.gguf -m other/a.gguf", 2, "NAME=SOURCE"),
        ("-m a.gguf -m b.gguf --projector p.gguf", 2, "several models"),
        ("-m a.gguf --projector b=p.gguf", 2, "names no model"),
        ("-m a.gguf --voice ann=missing.wav", 2, "missing.wav"),
        ("-m missing.gguf", 1, "missing.gguf"),
    ] {
        run(
            lariat(&["serve", "--port", "0"]).env_remove("LARIAT_API_KEY").args(args.split(' ')),
            "",
        )
        .fails(code, message);
    }
}

#[test]
fn a_warning_of_the_backend_is_printed_in_either_isolation() {
    // This bundle's template never shows the tools.
    let request = json!({
        "messages": [{ "role": "user", "content": "hi" }],
        "tools": [{ "type": "function", "function": { "name": "clock" } }],
    });
    for isolation in ["thread", "process"] {
        let args = ["serve", "--isolation", isolation];
        let mut server = Serving::start(&mut with_model(&args, SCRIPTED.as_ref()));
        let reply = server.send("POST /v1/chat/completions", &request.to_string());
        assert!(std::io::read_to_string(reply).unwrap().contains("Hello there!"));
        kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
        let log = std::io::read_to_string(server.child.stderr.take().unwrap()).unwrap();
        assert_eq!(log.matches("never shows the tools").count(), 1, "{isolation}: {log}");
    }
}
