//! Requests that are legal but costly, each beside a client that must stay served.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use lariat_fixtures::costly::{self, Costly};
use lariat_fixtures::{Parrot, gemma4_projector, plain_png};
use serde_json::{Value, json};

use super::recipes::hello;
use super::rig::{CHAT, Client, Rig, chat};
use crate::support::BINARY;

/// `lariat serve`, with 1.5 GB for the data of each of its processes.
pub struct Capped(Child, pub Client);

impl Capped {
    pub fn start(args: &[&str]) -> Self {
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -d 1464843 && exec "$@""#, "sh", BINARY, "serve", "--json"]);
        command.args(["--port=0", "--threads=1"]).args(args).env_remove("LARIAT_API_KEY");
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let ready = BufReader::new(child.stdout.take().unwrap()).lines().next();
        let ready: Value = serde_json::from_str(&ready.unwrap().unwrap()).unwrap();
        let address = ready["url"].as_str().unwrap().replace("http://", "").parse().unwrap();
        Self(child, Client { address })
    }
}

impl Drop for Capped {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn each_is_answered_or_refused_under_a_memory_cap_and_the_worker_lives_on() {
    let (model, projector) = (Parrot { width: 64, ..Parrot::endless() }.file(), gemma4_projector());
    let paths = [&model.path, &projector.path].map(|path| path.to_str().unwrap());
    let Capped(_, server) =
        &Capped::start(&["--context=4096", "-m", paths[0], "--mmproj", paths[1]]);
    let neighbour = || server.post(CHAT, &chat(json!({ "max_tokens": 4 }))).ok();
    neighbour();
    let worker = server.worker();
    let mut requests = costly::requests();
    let fits = costly::chat(vec![costly::image(&plain_png(11_000, 9))], json!({ "max_tokens": 1 }));
    requests.push(Costly { name: "one huge image", body: fits, refusal: None });
    for Costly { name, body, refusal } in requests {
        let answer = std::thread::scope(|scope| {
            let answer = scope.spawn(|| server.post(CHAT, &body));
            assert_eq!(neighbour()["choices"][0]["message"]["content"], "la di la di ", "{name}");
            answer.join().unwrap()
        });
        let text = answer.text();
        assert_eq!(answer.status, if refusal.is_some() { 400 } else { 200 }, "{name}: {text:.300}");
        assert!(text.contains(refusal.unwrap_or("")), "{name}: {text:.300}");
        if body["logprobs"] == true {
            assert_eq!(text.matches("\"logprob\"").count(), 40 * 400 * 101);
        }
    }
    neighbour();
    assert_eq!(server.worker(), worker);
}

#[test]
fn idle_connections_give_way_to_new_ones_and_a_running_stream_does_not() {
    let limit = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    let most = rustix::process::Rlimit { current: limit.maximum.or(Some(4096)), ..limit };
    rustix::process::setrlimit(rustix::process::Resource::Nofile, most).unwrap();
    let rig = Rig::with([("endless", Parrot::endless())], |config| {
        config.client_timeout = Duration::from_secs(3600);
    });
    let mut stream = rig.stream(CHAT, &chat(json!({})));
    let starts = ["", "GET /hea", "GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"];
    for start in starts {
        let _idle: Vec<_> = (0..520).map(|_| rig.connect(start)).collect();
        assert_eq!(rig.health()["status"], "ready");
    }
    assert!(stream.nth(2000).unwrap()["choices"].is_array());
}

#[test]
fn no_prompt_is_shared_across_salts() {
    let rig = Rig::of(hello());
    let cached = |salt: Value| {
        let request = costly::chat("a secret ".repeat(30), json!({ "cache_salt": salt }));
        let usage = &rig.post(CHAT, &request).ok()["usage"];
        usage["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap() > 0
    };
    let salts = [json!("a"), json!("b"), Value::Null];
    assert_eq!(salts.clone().map(cached), [false; 3]);
    assert_eq!(salts.map(cached), [true; 3]);
    rig.post(CHAT, &chat(json!({ "cache_salt": "" }))).refuses("cache_salt");
}
