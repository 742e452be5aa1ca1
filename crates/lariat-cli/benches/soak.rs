//! 32 clients against tiny models, with disconnects, bad and costly requests, and workers killed and
//! frozen. Every request must end, and memory must stay flat. The argument is the length in seconds.

mod server;

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::process::{ExitCode, Stdio};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use lariat_fixtures::costly::{self, Costly};
use lariat_fixtures::{Parrot, gemma4_projector};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use server::support::{self, Result, median, report};
use server::{Server, mib};

const CLIENTS: u64 = 32;
const CHAT: &str = "POST /v1/chat/completions";
/// The first is never harmed, so its requests must all succeed and its memory tells of leaks.
const MODELS: [&str; 3] = ["spared", "harmed", "also-harmed"];
const MAX_GROWTH: f64 = 1.1;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let length = Duration::from_secs(args.first().map_or(Ok(600), |seconds| seconds.parse())?);
        let (file, projector) =
            (Parrot { width: 64, ..Parrot::endless() }.file(), gemma4_projector());
        let models = MODELS.map(|name| format!("--model={name}={}", file.path.display()));
        let projector = format!("--mmproj=spared={}", projector.path.display());
        let flags = ["--threads=1", "--context=4096", "--queue=128", "--keep-loaded", &projector];
        let args: Vec<_> = models.iter().map(String::as_str).chain(flags).collect();
        soak(&Server::start(&args, Stdio::null())?, Instant::now() + length)
    })
}

fn soak(server: &Server, end: Instant) -> Result {
    let watched = [("server", server.child.id()), ("spared worker", server.workers()?[0])];
    let files_before = open_files(server.child.id())?;
    let (mut memory, mut endings) = ([Vec::new(), Vec::new()], BTreeMap::<String, u64>::new());
    scope(|scope| -> Result {
        let mut clients: Vec<_> =
            (0..CLIENTS).map(|seed| scope.spawn(move || client(server, seed, end))).collect();
        clients.push(scope.spawn(move || costly_client(server, end)));
        let mut random = Rng::with_seed(CLIENTS);
        while Instant::now() < end {
            sleep(Duration::from_secs(1));
            for (samples, (_, pid)) in memory.iter_mut().zip(watched) {
                samples.push(mib(&[pid], "VmRSS:")?);
            }
            if let Some(harm) = harm(server, &mut random)? {
                *endings.entry(harm.into()).or_default() += 1;
            }
        }
        for client in clients {
            for ending in client.join().map_err(|_| "a client panicked")? {
                *endings
                    .entry(ending.unwrap_or_else(|fault| format!("FAULT: {fault}")))
                    .or_default() += 1;
            }
        }
        Ok(())
    })?;

    endings.iter().for_each(|(ending, count)| println!("{count:8}  {ending}"));
    report(
        !endings.keys().any(|ending| ending.starts_with("FAULT")),
        "every request ended as it should".into(),
    );
    for (samples, (name, _)) in memory.iter().zip(watched) {
        // The first fifth is warm-up.
        let fifths: Vec<_> = samples.chunks_exact((samples.len() / 5).max(1)).map(median).collect();
        let is_flat = fifths.len() >= 5 && fifths[4] <= fifths[1] * MAX_GROWTH;
        report(is_flat, format!("{name}: {fifths:.1?} MiB resident, by fifths of the run"));
    }
    // Long enough for the last frozen worker to be replaced.
    sleep(Duration::from_secs(12));
    let answers = MODELS
        .iter()
        .all(|model| finish(server, &chat(model, 2, false)).is_ok_and(|ending| ending == "ok"));
    let pending =
        server.models()?.iter().filter_map(|model| model["pending"].as_u64()).sum::<u64>();
    report(
        answers && pending == 0,
        format!("afterwards each model answers, with {pending} requests pending"),
    );
    let files = open_files(server.child.id())?;
    report(
        files <= files_before,
        format!("the server has {files} open files, and began with {files_before}"),
    );
    Ok(())
}

fn harm(server: &Server, random: &mut Rng) -> Result<Option<&'static str>> {
    let (signal, name) = match random.u32(..60) {
        0 => (Signal::STOP, "(workers frozen)"),
        1..=12 => (Signal::KILL, "(workers killed)"),
        _ => return Ok(None),
    };
    let pid = server.models()?[random.usize(1..MODELS.len())]["worker_pid"].as_i64();
    let pid = pid.and_then(|pid| Pid::from_raw(pid as i32));
    Ok(pid.and_then(|pid| kill_process(pid, signal).ok()).map(|()| name))
}

fn client(server: &Server, seed: u64, end: Instant) -> Vec<io::Result<String>> {
    let (mut random, mut endings) = (Rng::with_seed(seed), Vec::new());
    while Instant::now() < end {
        let (model, stream) = (MODELS[random.usize(..MODELS.len())], random.bool());
        let mut request = chat(model, random.usize(1..100), stream);
        request["messages"][0]["content"] = "x".repeat(random.usize(1..600)).into();
        endings.push(match random.u32(..10) {
            0..=1 => leave(server, &chat(model, 900, stream), &mut random),
            2 => misuse(server, request, &mut random),
            _ => finish(server, &request),
        });
        // Clients wake on a shared beat, so that they come in bursts that fill the queues.
        let into_the_second =
            Duration::from_nanos((end - Instant::now().min(end)).subsec_nanos().into());
        sleep(into_the_second + Duration::from_millis(random.u64(..20)));
    }
    endings
}

/// Sends each costly request in turn to the model that is watched, and leaves a third of them.
fn costly_client(server: &Server, end: Instant) -> Vec<io::Result<String>> {
    let (requests, mut random) = (costly::requests(), Rng::with_seed(0));
    let send = |Costly { name, body, refusal }: &Costly| {
        let mut body = body.clone();
        body["model"] = MODELS[0].into();
        sleep(Duration::from_millis(500));
        if random.u32(..3) == 0 {
            return leave(server, &body, &mut random);
        }
        match (server.ask(CHAT, &body.to_string())?, refusal) {
            ((200, _), None) => Ok("ok for a costly request".into()),
            ((400, text), Some(words)) if text.contains(words) => {
                Ok("400 for a costly request".into())
            }
            ((429, _), _) => Ok("429 for a costly request".into()),
            ((status, text), _) => Err(io::Error::other(format!("{name}: {status} {text:.200}"))),
        }
    };
    requests.iter().cycle().take_while(|_| Instant::now() < end).map(send).collect()
}

fn chat(model: &str, max_tokens: usize, stream: bool) -> Value {
    json!({ "model": model, "messages": [{ "role": "user", "content": "hi" }], "max_tokens": max_tokens, "stream": stream })
}

/// A request that is read to its end must have all of its reply, or an error that fits.
fn finish(server: &Server, request: &Value) -> io::Result<String> {
    let (status, body) = server.ask(CHAT, &request.to_string())?;
    let last = body.trim_end().lines().last().unwrap_or_default().trim_start_matches("data: ");
    let ending: Value = serde_json::from_str(last).unwrap_or_default();
    let words = body.matches("la ").count() + body.matches("di ").count();
    let is_whole =
        request["max_tokens"] == words && (last == "[DONE]" || ending["usage"].is_object());
    match (status, ending["error"]["code"].as_str()) {
        (200, None) if is_whole => Ok("ok".into()),
        (429, Some(code)) => Ok(format!("{status} {code}")),
        (200 | 502 | 504, Some(code @ ("worker_lost" | "timed_out")))
            if request["model"] != MODELS[0] =>
        {
            Ok(if status == 200 {
                format!("error event {code}")
            } else {
                format!("{status} {code}")
            })
        }
        _ => Err(io::Error::other(format!("{status} {last:.200}"))),
    }
}

/// Leaves in the middle of the request, before the response, or in the middle of that.
fn leave(server: &Server, request: &Value, random: &mut Rng) -> io::Result<String> {
    let missing = usize::from(random.u32(..4) == 0);
    let socket = server.send(CHAT, &request.to_string(), missing)?;
    if missing == 0 && request["stream"] == true {
        io::copy(&mut (&socket).take(random.u64(..5000)), &mut io::sink())?;
    }
    sleep(Duration::from_millis(random.u64(..20)));
    Ok("disconnected".into())
}

fn misuse(server: &Server, mut request: Value, random: &mut Rng) -> io::Result<String> {
    let mistakes = [
        ("temperature", json!("hot")),
        ("mirostat", json!(2)),
        ("model", json!(format!("unknown-{}", random.u64(..)))),
        ("messages", json!([{ "role": "user", "content": "x".repeat(50_000) }])),
    ];
    let body = match mistakes.get(random.usize(..mistakes.len() + 2)) {
        Some((field, value)) => {
            request[field] = value.clone();
            request["model"] = if *field == "model" { value.clone() } else { MODELS[0].into() };
            request.to_string()
        }
        None if random.bool() => "[".repeat(10_000),
        None => request.to_string()[..random.usize(..50)].to_owned(),
    };
    match server.ask(CHAT, &body)? {
        (status @ (400 | 404 | 429), error) if error.starts_with("{\"error\"") => {
            Ok(format!("{status} for a bad request"))
        }
        (status, body) => Err(io::Error::other(format!("{status} for a bad request: {body:.200}"))),
    }
}

fn open_files(pid: u32) -> io::Result<usize> {
    Ok(std::fs::read_dir(format!("/proc/{pid}/fd"))?.count())
}
