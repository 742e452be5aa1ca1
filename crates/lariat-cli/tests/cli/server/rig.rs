//! A running server, and a client for it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::ops::Deref;
use std::thread::JoinHandle;
use std::time::Duration;

use lariat::ModelConfig;
use lariat_fixtures::{ModelFile, Parrot};
use lariat_server::{Config, Server, Stopper};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use ureq::http::{HeaderMap, Request, Response};

use crate::support::BINARY;

/// What counts as a hang. It leaves time for a first download.
const HANG: Duration = Duration::from_secs(300);
pub const CHAT: &str = "/v1/chat/completions";

pub struct Rig {
    client: Client,
    pub stopper: Stopper,
    running: Option<JoinHandle<io::Result<()>>>,
    _files: Vec<ModelFile>,
}

/// Talks to a server at any address.
pub struct Client {
    pub address: SocketAddr,
}

impl Deref for Rig {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// A chat of one message, with `more` fields.
pub fn chat(more: Value) -> Value {
    with(json!({ "messages": [{ "role": "user", "content": "hi" }] }), more)
}

impl Rig {
    pub fn of(recipe: Parrot) -> Self {
        Self::with([("parrot", recipe)], |_| {})
    }

    pub fn of_model(model: impl Into<ModelConfig>) -> Self {
        Self::with([], |config| config.models.push(("model".into(), model.into().threads(1))))
    }

    pub fn with<const N: usize>(
        recipes: [(&str, Parrot); N],
        adjust: impl FnOnce(&mut Config),
    ) -> Self {
        let (mut config, mut files) = (Config::default(), Vec::new());
        config.address.set_port(0);
        config.engine = config.engine.worker_executable(BINARY);
        for (name, recipe) in recipes {
            let file = recipe.file();
            // So that an endless reply outlasts its test.
            let context = if recipe.endless { 1 << 17 } else { 4096 };
            config.models.push((
                name.into(),
                ModelConfig::from(file.path.clone()).threads(1).context(context),
            ));
            files.push(file);
        }
        adjust(&mut config);
        let server = Server::bind(config).unwrap();
        let (address, stopper) = (server.address(), server.stopper());
        Self {
            client: Client { address },
            stopper,
            running: Some(std::thread::spawn(|| server.run(|| {}))),
            _files: files,
        }
    }

    pub fn join(&mut self) -> io::Result<()> {
        self.running.take().map_or(Ok(()), |running| running.join().unwrap())
    }
}

impl Client {
    fn open(
        &self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Response<ureq::Body> {
        let config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .proxy(None)
            .timeout_global(Some(HANG));
        let request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let agent = config.build().new_agent();
        let sent = if body.is_empty() {
            agent.run(request.body(()).unwrap())
        } else {
            agent.run(request.body(body).unwrap())
        };
        sent.unwrap()
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &[u8]) -> Answer {
        let (head, mut body) = self.open(method, path, headers, body).into_parts();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.with_config().limit(u64::MAX).read_to_vec().unwrap(),
        }
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send("GET", path, &[], b"")
    }

    pub fn post(&self, path: &str, request: &Value) -> Answer {
        self.send("POST", path, &[], request.to_string().as_bytes())
    }

    /// The body of a response that is still coming. Dropping it disconnects.
    pub fn body(&self, path: &str, request: &Value) -> impl Read + use<> {
        let response = self.open("POST", path, &[], request.to_string().as_bytes());
        assert_eq!(response.status(), 200);
        response.into_body().into_reader()
    }

    pub fn stream(&self, path: &str, request: &Value) -> impl Iterator<Item = Value> + use<> {
        let mut request = request.clone();
        request["stream"] = true.into();
        events(self.body(path, &request))
    }

    /// A connection on which `start` has been sent.
    pub fn connect(&self, start: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        socket.set_read_timeout(Some(HANG)).unwrap();
        socket.write_all(start.as_bytes()).unwrap();
        socket
    }

    /// A connection with a whole request on it, whose response is not read.
    pub fn leave(&self, path: &str, request: &Value) -> TcpStream {
        let body = request.to_string();
        self.connect(&format!(
            "POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))
    }

    /// The first model's entry in `/health`.
    pub fn health(&self) -> Value {
        self.get("/health").parsed()["models"][0].take()
    }

    pub fn signal_worker(&self, signal: Signal) {
        kill_process(self.worker(), signal).unwrap();
    }

    pub fn worker(&self) -> Pid {
        Pid::from_raw(self.health()["worker_pid"].as_i64().unwrap() as i32).unwrap()
    }

    pub fn has_metric(&self, line: &str) -> bool {
        self.get("/metrics").text().lines().any(|found| found == line)
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.stopper.stop();
        let closed = self.join();
        assert!(closed.is_ok() || std::thread::panicking(), "{closed:?}");
    }
}

impl Answer {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn parsed(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|_| panic!("{}: {}", self.status, self.text()))
    }

    #[track_caller]
    pub fn ok(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text());
        self.parsed()
    }

    /// What the server says had no effect.
    pub fn ignored(&self) -> Vec<&str> {
        let listed = self.headers.get("x-lariat-ignored").map(|names| names.to_str().unwrap());
        let mut names = listed.map_or(Vec::new(), |names| names.split(", ").collect());
        names.sort_unstable();
        names
    }

    /// Returns the message.
    #[track_caller]
    pub fn fails(&self, status: u16, code: &str) -> String {
        let error = &self.parsed()["error"];
        assert_eq!((self.status, &error["code"]), (status, &json!(code)), "{}", self.text());
        error["message"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn refuses(&self, field: &str) {
        let error = &self.parsed()["error"];
        assert_eq!((self.status, &error["param"]), (400, &json!(field)), "{}", self.text());
        assert_eq!(error["type"], "invalid_request_error");
        assert!(error["message"].as_str().unwrap().contains(field), "{error}");
    }
}

/// Server-sent events. One that is not JSON comes as a string.
pub fn events(body: impl Read) -> impl Iterator<Item = Value> {
    BufReader::new(body).lines().filter_map(|line| {
        let line = line.unwrap();
        let data = line.strip_prefix("data: ")?;
        Some(serde_json::from_str(data).unwrap_or_else(|_| data.into()))
    })
}

/// The strings at `pointer` in each chunk, joined.
pub fn joined<'a>(chunks: impl IntoIterator<Item = &'a Value>, pointer: &str) -> String {
    chunks.into_iter().filter_map(|chunk| chunk.pointer(pointer)?.as_str()).collect()
}

/// All that the server says until it closes the connection.
pub fn read_to_close(mut socket: TcpStream) -> String {
    let mut said = Vec::new();
    if let Err(error) = socket.read_to_end(&mut said) {
        assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&said).into_owned()
}

/// The `type` of each event, with a run of one type given once.
pub fn kinds(events: &[Value]) -> Vec<&str> {
    let mut kinds = Vec::from_iter(events.iter().map(|event| event["type"].as_str().unwrap()));
    kinds.dedup();
    kinds
}

/// `request` with `more` fields.
pub fn with(mut request: Value, more: Value) -> Value {
    request.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request
}

/// A chat with every kind of message, which the other dialects must turn into the same prompt.
pub fn long_chat() -> Value {
    let call = |id, city| {
        let function =
            json!({ "name": "get_weather", "arguments": json!({ "city": city }).to_string() });
        json!({ "id": id, "type": "function", "function": function })
    };
    let function =
        json!({ "name": "get_weather", "description": "Weather.", "parameters": weather_schema() });
    json!({
        "tools": [{ "type": "function", "function": function }],
        "messages": [
            { "role": "system", "content": "Be brief." },
            { "role": "user", "content": "Paris?\nAnd Rome?" },
            {
                "role": "assistant",
                "reasoning_content": "Two calls.",
                "content": "Looking.",
                "tool_calls": [call("a", "Paris"), call("b", "Rome")],
            },
            { "role": "tool", "tool_call_id": "a", "content": "Sunny" },
            { "role": "tool", "tool_call_id": "b", "content": "Error:\nno data" },
            { "role": "user", "content": "Thanks" },
        ],
    })
}

pub fn weather_schema() -> Value {
    json!({ "type": "object", "properties": { "city": { "type": "string" } } })
}
