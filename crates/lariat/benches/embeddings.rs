//! Embedding speed against `llama-server`, its growth with the job, and the latency of a cancel.
//!
//! `cargo bench -p lariat --bench embeddings -- LLAMA_SERVER [MODEL [THREADS]]`

mod support;

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use lariat::{EmbedOptions, Engine, EngineConfig, Isolation, ModelConfig};
use support::{Result, median, ms_until_idle, report, worst};

const ROUNDS: usize = 3;
const CANCELS: usize = 20;
const SENTENCES: usize = 1000;
const WORDS: &str = "the a of in and river market doctor window music quietly bought found carried \
                     yellow ancient small before under letter garden engine winter children \
                     photosynthesis unremarkable 1987 station promised across";

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let server = args.first().ok_or("give the path of llama-server")?;
        let source = args.get(1).map_or(lariat_fixtures::MINILM, String::as_str);
        let file = lariat::models::inspect(source).blocking().wait()?.files.remove(0);
        let threads = args.get(2).map_or(Ok(2), |threads| threads.parse())?;
        let config = EngineConfig::new().isolation(Isolation::Process);
        let model = ModelConfig::from(file.clone()).threads(threads);
        let engine = Engine::load_with(model, config).blocking().wait()?;
        let seconds = compare_speed(&engine, server, &file, threads)?;
        measure_growth(&engine, seconds)?;
        time_waits(&engine)?;
        Ok(engine.close().blocking().wait()?)
    })
}

/// Sentences of 5 to 25 words.
fn sentences(count: usize, seed: u64) -> Vec<String> {
    let (words, mut random) = (Vec::from_iter(WORDS.split(' ')), fastrand::Rng::with_seed(seed));
    let mut sentence = || {
        let chosen = (0..random.usize(5..=25)).map(|_| words[random.usize(..words.len())]);
        chosen.collect::<Vec<_>>().join(" ") + "."
    };
    (0..count).map(|_| sentence()).collect()
}

fn seconds<T>(work: impl FnOnce() -> Result<T>) -> Result<f64> {
    let began = Instant::now();
    work().map(|_| began.elapsed().as_secs_f64())
}

fn embed(engine: &Engine, texts: &[String]) -> Result<f64> {
    seconds(|| Ok(engine.embed(texts, &EmbedOptions::new()).blocking().wait()?))
}

/// A `llama-server` of our own, on loopback.
struct Peer {
    child: Child,
    port: u16,
}

impl Peer {
    fn start(server: &str, file: &Path, threads: usize, slots: usize) -> Result<Self> {
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let context = 512 * slots;
        let args = format!(
            "--embeddings --host 127.0.0.1 --port {port} -t {threads} -np {slots} -c {context} -m"
        );
        let mut command = Command::new(server);
        command.args(args.split(' ')).arg(file).stdout(Stdio::null()).stderr(Stdio::null());
        let (peer, began) = (Self { child: command.spawn()?, port }, Instant::now());
        while let Err(error) = peer.embed(&sentences(50, 0)) {
            if began.elapsed() > Duration::from_secs(60) {
                return Err(error);
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(peer)
    }

    /// Base64 is the cheapest form for it to write, and the reply is not parsed.
    fn embed(&self, texts: &[String]) -> Result<f64> {
        let body = serde_json::json!({"input": texts, "encoding_format": "base64"}).to_string();
        seconds(|| {
            let mut stream = TcpStream::connect(("127.0.0.1", self.port))?;
            let head = "POST /v1/embeddings HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\nContent-Type: application/json";
            stream.write_all(
                format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes(),
            )?;
            let mut reply = String::new();
            stream.read_to_string(&mut reply)?;
            if reply.starts_with("HTTP/1.1 200") { Ok(()) } else { Err(reply.into()) }
        })
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The peer has one sequence a slot in a pass, so it runs with its default and with more.
fn compare_speed(engine: &Engine, server: &str, file: &Path, threads: usize) -> Result<f64> {
    let peers = [Peer::start(server, file, threads, 4)?, Peer::start(server, file, threads, 16)?];
    embed(engine, &sentences(50, 0))?;
    let (mut own, mut theirs) = (Vec::new(), [Vec::new(), Vec::new()]);
    for round in 1..=ROUNDS {
        let texts = sentences(SENTENCES, round as u64);
        own.push(embed(engine, &texts)?);
        for (peer, times) in peers.iter().zip(&mut theirs) {
            times.push(peer.embed(&texts)?);
        }
    }
    for (slots, times) in [4, 16].into_iter().zip(theirs) {
        let ratios: Vec<_> = times.iter().zip(&own).map(|(theirs, own)| theirs / own).collect();
        let (ratio, own, theirs) = (median(&ratios), median(&own), median(&times));
        let line = format!("{ratio:.2} times as fast as llama-server with {slots} slots");
        report(ratio >= 1.0, format!("1,000 sentences: {line}, {own:.2} s against {theirs:.2} s"));
    }
    Ok(median(&own))
}

fn worker_peak_mb(engine: &Engine) -> Result<f64> {
    let status = std::fs::read_to_string(format!(
        "/proc/{}/status",
        engine.worker_pid().ok_or("no worker")?
    ))?;
    let line = status.lines().find(|line| line.starts_with("VmHWM")).ok_or("no VmHWM")?;
    Ok(line.split_whitespace().nth(1).unwrap_or_default().parse::<f64>()? / 1e3)
}

/// In batches, as `lariat embed` sends them, and then in one request, which must hold its result.
fn measure_growth(engine: &Engine, seconds_for_tenth: f64) -> Result {
    let (texts, before) = (sentences(10 * SENTENCES, 9), worker_peak_mb(engine)?);
    let streamed: f64 = texts.chunks(256).map(|batch| embed(engine, batch)).sum::<Result<_>>()?;
    let after = worker_peak_mb(engine)?;
    let line = format!("the worker's peak goes from {before:.0} MB to {after:.0} MB");
    report(after <= before * 1.05, format!("10,000 sentences in batches: {line}"));
    for (how, time) in [("batches", streamed), ("one request", embed(engine, &texts)?)] {
        let ratio = time / seconds_for_tenth;
        report(
            ratio <= 11.0,
            format!("10,000 sentences in {how}: {ratio:.1} times as long as 1,000"),
        );
    }
    println!(
        "        after the one request, the worker's peak is {:.0} MB",
        worker_peak_mb(engine)?
    );
    Ok(())
}

/// Behind a large job: how long one sentence takes, and how long a cancel of the job.
fn time_waits(engine: &Engine) -> Result {
    let (texts, mut random) = (sentences(SENTENCES, 10), fastrand::Rng::with_seed(1));
    let (mut overtakes, mut cancels) = (Vec::new(), Vec::new());
    for _ in 0..CANCELS {
        let mut task = engine.embed(&texts, &EmbedOptions::new());
        pollster::block_on(task.next());
        std::thread::sleep(Duration::from_millis(random.u64(..50)));
        overtakes.push(embed(engine, &texts[..1])? * 1e3);
        std::thread::sleep(Duration::from_millis(random.u64(..50)));
        cancels.push(ms_until_idle(engine, task)?);
    }
    let (middle, slowest) = (median(&cancels), worst(&cancels));
    report(
        middle <= 50.0 && slowest <= 250.0,
        format!("cancel: idle after {middle:.1} ms, worst {slowest:.1} ms"),
    );
    let (middle, slowest) = (median(&overtakes), worst(&overtakes));
    report(
        slowest <= 250.0,
        format!("one sentence behind a large job: {middle:.0} ms, worst {slowest:.0} ms"),
    );
    Ok(())
}
