//! How the time and the memory of a request grow with each of its dimensions. The model is tiny and
//! its prompt is cached, so what is measured is the work around the model.

mod server;

use std::process::{ExitCode, Stdio};
use std::time::Instant;

use lariat_fixtures::costly::{chat, image, optional_properties, words};
use lariat_fixtures::{Parrot, gemma4_projector, picture};
use serde_json::{Map, Value, json};
use server::support::{self, Result, median, report};
use server::{Server, mib, reset_peaks};

const CHAT: &str = "POST /v1/chat/completions";
const MOST_GROWTH: f64 = 12.0;
/// Less than this cannot be told from the allocator's own moves.
const LEAST_MIB: f64 = 1.0;
const RUNS: usize = 9;

type Dimension = (&'static str, usize, fn(usize) -> Value);

/// Each has its usual size, and makes the request's fields for a size.
const DIMENSIONS: [Dimension; 7] = [
    ("messages", 41, |count| {
        let turn = |at: usize| json!({ "role": (["user", "assistant"][at % 2]), "content": "Go on. ".repeat(8) });
        json!({ "messages": Value::from_iter((0..count | 1).map(turn)) })
    }),
    ("tools", 20, |count| {
        let tool = |name| json!({ "type": "function", "function": { "name": name, "parameters": optional_properties(3) } });
        json!({ "tools": Value::from_iter(words(count).into_iter().map(tool)) })
    }),
    ("schema properties", 50, |count| json!({ "json_schema": optional_properties(count) })),
    (
        "template variables",
        10,
        |count| json!({ "chat_template_kwargs": Map::from_iter(words(count).into_iter().map(|name| (name, 1.into()))) }),
    ),
    ("stop strings", 6, |count| json!({ "stop": words(count) })),
    ("images", 2, |count| {
        let images = (0..count).map(|seed| image(&picture(640, 480, seed as u32)));
        json!({ "messages": [{ "role": "user", "content": Value::from_iter(images) }] })
    }),
    ("choices", 8, |count| json!({ "n": count })),
];

fn main() -> Result<ExitCode> {
    support::main(|_| {
        let model = Parrot { width: 64, endless: true, ..Parrot::agent(["la ", "di "]) }.file();
        let projector = gemma4_projector();
        let files = [
            format!("--model={}", model.path.display()),
            format!("--mmproj={}", projector.path.display()),
        ];
        let flags = ["--keep-loaded", "--context=65536", "--image-tokens=80", &files[0], &files[1]];
        for (name, usual, fields) in DIMENSIONS {
            let [small, large] = [usual, 10 * usual].map(|size| cost(&flags, fields(size)));
            let ((ms, mib), (more_ms, more_mib)) = (small?, large?);
            let (time, memory) = (more_ms / ms, more_mib / mib);
            report(
                time.max(memory) <= MOST_GROWTH,
                format!(
                    "{usual} {name}: {ms:.1} ms, {mib:.1} MiB; ten times as many: {time:.1} and {memory:.1} times that"
                ),
            );
        }
        Ok(())
    })
}

/// The milliseconds, and the MiB by which a fresh server's peak rises.
fn cost(flags: &[&str], mut fields: Value) -> Result<(f64, f64)> {
    let server = Server::start(flags, Stdio::null())?;
    let ask = |request: &str| match (Instant::now(), server.ask(CHAT, request)?) {
        (began, (200, _)) => Result::Ok(began.elapsed().as_secs_f64() * 1e3),
        (_, (status, text)) => Err(format!("{status} {text:.300}").into()),
    };
    ask(&chat("Warm up.", json!({ "regex": "a" })).to_string())?;
    let processes = server.processes()?;
    reset_peaks(&processes)?;
    let before = mib(&processes, "VmHWM:")?;
    fields["max_tokens"] = 8.into();
    let request = chat("Go on.", fields).to_string();
    let times = (0..RUNS).map(|_| ask(&request)).collect::<Result<Vec<_>>>()?;
    Ok((median(&times), (mib(&processes, "VmHWM:")? - before).max(LEAST_MIB)))
}
