//! `lariat serve`: its flags and signals.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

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

impl Serving {
    fn post(&self, path: &str, request: &Value) -> Value {
        serde_json::from_reader(self.send(&format!("POST {path}"), &request.to_string())).unwrap()
    }

    /// Its standard error, once it has drained.
    fn log(mut self) -> String {
        kill_process(Pid::from_child(&self.child), Signal::TERM).unwrap();
        std::io::read_to_string(self.child.stderr.take().unwrap()).unwrap()
    }
}

#[test]
fn each_request_is_one_line_of_the_log_with_no_prompt_or_key() {
    let model = Parrot::endless().file();
    let serve = |more: &[&str]| {
        let args = [&["serve", "--api-key", "sesame", "--context", "131072"], more].concat();
        let server = Serving::start(&mut with_model(&args, &model.path));
        server.post(
            "/v1/responses?key=sesame",
            &json!({ "input": "secret", "max_output_tokens": 3, "model": "secret" }),
        );
        server.post("/v1/messages", &json!({ "messages": [{ "role": "secret" }] }));
        server.post("/v1/completions", &json!({ "prompt": "secret", "a\nb": 1 }));
        drop(server.stream(-1));
        server.log()
    };
    let log = serve(&[]);
    let lines = Vec::from_iter(log.lines().filter(|line| line.contains(" INFO ")));
    let expected = [
        r#"POST /v1/responses status=200 model="model" prompt_tokens=25 cached_tokens=0 completion_tokens=3 queue_ms="#,
        r#"cause="invalid_value: messages[0].role""#,
        r#"cause="unsupported_parameter: a?b""#,
        r#"cause="disconnected""#,
    ];
    assert!(
        lines.len() == 4
            && expected.iter().all(|part| lines.iter().any(|line| line.contains(part))),
        "{log}"
    );
    assert!(!log.contains("secret") && !log.contains("sesame"), "{log}");
    assert!(!serve(&["--quiet"]).contains("POST"));
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_requests_nor_the_exit() {
    let model = Parrot::endless().file();
    let mut server = Serving::start(&mut with_model(&["serve"], &model.path));
    for _ in 0..6000 {
        assert_eq!(server.health()["status"], "ok");
    }
    kill_process(Pid::from_child(&server.child), Signal::TERM).unwrap();
    assert!(server.child.wait().unwrap().success());
}

#[test]
fn it_exits_with_a_parent_that_is_killed_and_takes_its_worker_along() {
    let model = Parrot::endless().file();
    let mut parent = Command::new("sh");
    parent.args([
        "-c",
        r#""$@"; true"#,
        "sh",
        crate::support::BINARY,
        "serve",
        "--exit-with-parent",
        "--keep-loaded",
        "-m",
    ]);
    let mut server =
        Serving::start(parent.arg(&model.path).stdout(Stdio::piped()).stderr(Stdio::null()));
    let worker = server.worker();
    server.child.kill().unwrap();
    // The pipe ends only when the server has.
    std::io::read_to_string(server.child.stdout.take().unwrap()).unwrap();
    assert!(TcpStream::connect(&server.address).is_err());
    eventually(|| test_kill_process(worker).is_err());
}

#[test]
fn with_no_model_named_it_offers_the_cache_and_loads_on_demand() {
    let home = tempfile::tempdir().unwrap();
    let in_home = |args: &[&str]| {
        let mut command = lariat(args);
        command
            .env("LARIAT_HOME", home.path().join("lariat"))
            .env("HF_HUB_CACHE", home.path().join("hub"));
        command.env("HF_HUB_OFFLINE", "1").env_remove("LARIAT_MODEL");
        command
    };
    let talker = concat!(env!("CARGO_MANIFEST_DIR"), "/../lariat-import/tests/fixtures/qwen3");
    run(&mut in_home(&["serve"]), "").fails(1, "SmolLM2");
    run(in_home(&["pull"]).arg(lariat_fixtures::tiny_bert()), "").ok();
    assert_eq!(Serving::start(&mut in_home(&["serve"])).models, json!(["bert"]));
    run(&mut in_home(&["pull", talker]), "").ok();
    let server = Serving::start(&mut in_home(&["serve", "--threads", "1"]));
    assert_eq!(server.models, json!(["bert", "qwen3"]));
    let chat = json!({ "model": "gpt-4o", "max_tokens": 1, "messages": [{ "role": "user", "content": "hi" }] });
    assert_eq!(server.post("/v1/chat/completions", &chat)["model"], "qwen3");
    assert_eq!(server.health()["models"][0]["status"], "unloaded");
    assert_eq!(server.post("/v1/embeddings", &json!({ "input": "a" }))["model"], "bert");

    let parrot = Parrot::endless().file();
    let server =
        Serving::start(in_home(&["serve", "--threads", "1"]).env("LARIAT_MODEL", &parrot.path));
    assert_eq!(server.models, json!(["model", "bert", "qwen3"]));
    assert_eq!(server.post("/v1/chat/completions", &chat)["model"], "model");
    assert_eq!(Serving::start(&mut in_home(&["serve", "-m", "BERT"])).models, json!(["BERT"]));
}
