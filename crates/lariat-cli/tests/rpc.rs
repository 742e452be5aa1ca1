//! A model spread over two RPC workers on loopback. It needs `--features lariat-cli/rpc`.
#![cfg(unix)]

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};
use std::time::Duration;

use lariat::{Device, Engine, EngineConfig, ErrorKind, Event, ModelConfig, Sampling, TextOptions};

const BINARY: &str = env!("CARGO_BIN_EXE_lariat");

struct Worker(Child, String);

impl Worker {
    fn start() -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let child = Command::new(BINARY)
            .args(["rpc-worker", "--threads", "1", "--port", &address.port().to_string()])
            .spawn()
            .unwrap();
        let worker = Self(child, address.to_string());
        let is_up = |_| {
            std::thread::sleep(Duration::from_millis(100));
            TcpStream::connect(address).is_ok()
        };
        assert!((0..300).any(is_up));
        worker
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn two_workers_share_a_model_and_losing_one_is_a_typed_error() {
    let (first, second) = (Worker::start(), Worker::start());
    let model = ModelConfig::new(lariat_fixtures::SMOLLM2)
        .threads(1)
        .context(512)
        .rpc(&first.1)
        .rpc(&second.1);
    assert_eq!(
        Engine::load(model.clone()).blocking().wait().unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    let engine = Engine::load_with(model, EngineConfig::new().worker_executable(BINARY))
        .blocking()
        .wait()
        .unwrap();
    let info = engine.model().unwrap();
    let holds_much = |worker: &Worker| {
        info.weights.iter().any(|(device, &bytes)| device.contains(&worker.1) && bytes > 30 << 20)
    };
    assert!(info.device == Device::Rpc && holds_much(&first) && holds_much(&second), "{info:?}");

    let options = TextOptions::new().sampling(Sampling::greedy());
    assert!(
        engine
            .chat_with("What is the capital of France?", &options)
            .blocking()
            .wait()
            .unwrap()
            .text
            .contains("Paris")
    );
    let mut story = engine.complete("1, 2, 3, 4,", &options).blocking();
    story.find(|event| matches!(event, Event::Text(_))).unwrap();
    let lost = second.1.clone();
    drop(second);
    assert_eq!(story.wait().unwrap_err().kind(), ErrorKind::WorkerLost);
    let again = engine.chat("hi").blocking().wait().unwrap_err();
    assert!(again.kind() == ErrorKind::Model && again.to_string().contains(&lost), "{again}");
    engine.close().blocking().wait().unwrap();
}
