//! What each costly request does to a neighbour's stream and to memory, and how soon the CPU is idle
//! after its client hangs up. An argument keeps only the requests whose names contain it.

mod server;

use std::io::{self, BufRead, BufReader};
use std::process::{ExitCode, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use lariat_fixtures::SMOLVLM;
use lariat_fixtures::costly::{self, ARITHMETIC, Costly};
use serde_json::{Value, json};
use server::support::{self, Result, median, report, worst};
use server::{Server, mib, ms_until_idle_after, reset_peaks};

const CHAT: &str = "POST /v1/chat/completions";
const GAP_MS: f64 = 250.0;
const IDLE_MS: f64 = 100.0;
const CAP_MIB: f64 = 1430.0;
/// How long after sending each client hangs up, to meet different phases.
const STAYS_MS: [u64; 5] = [0, 10, 40, 150, 600];

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let flags = ["--keep-loaded", "--context=4096", "-m", SMOLVLM];
        let server = Server::start(&flags, Stdio::inherit())?;
        let processes = server.processes()?;
        compare_grammars(&server)?;
        for request in costly::requests() {
            if args.iter().all(|part| request.name.contains(part)) {
                measure(&server, &processes, &request)?;
            }
        }
        report(server.processes()? == processes, "no worker had to be killed".into());
        Ok(())
    })
}

fn measure(server: &Server, processes: &[u32], request: &Costly) -> Result {
    let Costly { name, body, refusal } = request;
    let (json, done) = (body.to_string(), AtomicBool::new(false));
    reset_peaks(processes)?;
    let (answer, seconds, gaps) = scope(|scope| {
        let neighbour = scope.spawn(|| gaps_ms(server, &done));
        sleep(Duration::from_millis(500));
        let began = Instant::now();
        let (answer, seconds) = (server.ask(CHAT, &json), began.elapsed().as_secs_f64());
        done.store(true, Ordering::Relaxed);
        (answer, seconds, neighbour.join())
    });
    let ((status, text), gap) = (answer?, worst(&gaps.map_err(|_| "the neighbour panicked")??));
    if status != refusal.map_or(200, |_| 400) || !text.contains(refusal.unwrap_or("")) {
        return Err(format!("{name}: {status} {text:.300}").into());
    }
    let peak = mib(processes, "VmHWM:")?;

    let hang_up = |stay: u64| {
        let mut uncached = body.clone();
        uncached["cache_salt"] = stay.to_string().into();
        let client = server.send(CHAT, &uncached.to_string(), 0)?;
        sleep(Duration::from_millis(stay));
        Ok(ms_until_idle_after(client, processes))
    };
    let idle = worst(&STAYS_MS.map(hang_up).into_iter().collect::<Result<Vec<_>>>()?);
    report(
        gap < GAP_MS && idle < IDLE_MS && peak < CAP_MIB,
        format!(
            "{name}: {status} in {seconds:.2} s, gap {gap:.0} ms, idle in {idle:.0} ms, peak {peak:.0} MiB"
        ),
    );
    Ok(())
}

/// Streams replies until `done`, and returns the times between their chunks.
fn gaps_ms(server: &Server, done: &AtomicBool) -> io::Result<Vec<f64>> {
    let more =
        json!({ "stream": true, "max_tokens": 400, "regex": "[a-z ]{9000}", "temperature": 1 });
    let (request, mut gaps) = (costly::chat("Tell a story.", more).to_string(), Vec::new());
    loop {
        let mut last = None;
        for line in BufReader::new(server.send(CHAT, &request, 0)?).lines() {
            match line? {
                line if line.contains("\"error\"") => return Err(io::Error::other(line)),
                line if line.contains("\"content\"") => {
                    gaps.extend(
                        last.replace(Instant::now()).map(|at| at.elapsed().as_secs_f64() * 1e3),
                    );
                }
                _ => continue,
            }
            if done.load(Ordering::Relaxed) && !gaps.is_empty() {
                return Ok(gaps);
            }
        }
    }
}

/// Log probabilities turn off forced tokens, so that both replies take one pass for each token.
fn compare_grammars(server: &Server) -> Result {
    let ask = |body: &Value| -> Result<(f64, f64)> {
        let (json, began) = (body.to_string(), Instant::now());
        let reply: Value = serde_json::from_str(&server.ask(CHAT, &json)?.1)?;
        let speed = reply["timings"]["predicted_per_second"].as_f64().ok_or(reply.to_string())?;
        Ok((began.elapsed().as_secs_f64(), speed))
    };
    let ratio = |a: &Value, b: &Value, of: fn((f64, f64)) -> f64| -> Result<f64> {
        let ratios = (0..5).map(|_| Ok(of(ask(a)?) / of(ask(b)?)));
        Ok(median(&ratios.collect::<Result<Vec<_>>>()?))
    };
    let free = costly::chat("((((1+2)*3)+4)*5)", json!({ "logprobs": true }));
    let mut sums = free.clone();
    sums["grammar"] = ARITHMETIC.into();
    let speed = ratio(&sums, &free, |(_, speed)| speed)?;
    report(speed > 0.8, format!("arithmetic in GBNF has {speed:.2} of the unconstrained speed"));
    let [gbnf, listed] = &costly::requests()[1..3] else { unreachable!() };
    let time = ratio(&gbnf.body, &listed.body, |(seconds, _)| seconds)?;
    report(time < 1.25, format!("5,000 words take {time:.2} times as long in GBNF as in an enum"));
    Ok(())
}
