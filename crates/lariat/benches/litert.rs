//! LiteRT-LM: decode speed against Google's Python API, cancels, and memory.
//!
//! `cargo bench -p lariat --bench litert -- PYTHON SMOLLM2_BUNDLE [THREADS]`, where `PYTHON` has
//! `litert-lm-api==0.18.1`.

mod support;

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use lariat::{Engine, EngineConfig, Event, Isolation, Message, ModelConfig, Sampling, TextOptions};
use support::{Result, median, ms_until_idle, report, worst};

const ROUNDS: usize = 9;
const DECODE_TOKENS: usize = 64;
const PROMPT: &str = "Write a long story about a lighthouse keeper.";
const LEAK_ROUNDS: usize = 200;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let [python, bundle, ..] = args else { return Err("give a Python and a bundle".into()) };
        let threads = args.get(2).map_or(Ok(2), |threads| threads.parse())?;
        let load = |model: &str, isolation| {
            let config = EngineConfig::new().isolation(isolation);
            Engine::load_with(ModelConfig::new(model).threads(threads), config).blocking().wait()
        };
        // The thread engine loads first, so that the other's load time is that of a warm cache.
        let engines = [load(bundle, Isolation::Thread)?, load(bundle, Isolation::Process)?];
        compare_speed(&engines, python, bundle, threads)?;
        cancel_in_decode(&engines[0])?;
        cancel_in_prefill(&engines[1])?;
        look_for_leaks(&load(lariat_fixtures::bundles::RANDOM, Isolation::Process)?)
    })
}

/// Greedy, with the end tokens banned so that a reply is as long as asked.
fn endless(engine: &Engine, tokens: usize) -> Result<TextOptions> {
    let ends = engine.tokenize("<|im_end|><|endoftext|>").blocking().wait()?.into_iter();
    let sampling = ends.fold(Sampling::greedy(), |it, end| it.logit_bias(end, f32::NEG_INFINITY));
    Ok(TextOptions::new().sampling(sampling).max_tokens(tokens))
}

/// Tokens a second after the first, as a streaming caller sees them.
fn own_speed(engine: &Engine) -> Result<f64> {
    let mut task = engine.chat_with(PROMPT, &endless(engine, DECODE_TOKENS)?).blocking();
    task.find(|event| matches!(event, Event::Text(_)));
    let began = Instant::now();
    task.by_ref().for_each(drop);
    Ok((task.wait()?.usage.completion_tokens - 1) as f64 / began.elapsed().as_secs_f64())
}

fn compare_speed(engines: &[Engine; 2], python: &str, bundle: &str, threads: usize) -> Result {
    let mut peer = Command::new(python)
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/litert_peer.py"))
        .args([bundle, &threads.to_string(), &DECODE_TOKENS.to_string(), PROMPT])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut ask, answers) = peer.stdin.take().zip(peer.stdout.take()).ok_or("no pipes")?;
    let mut answers = BufReader::new(answers).lines();
    let mut round = || -> Result<[f64; 3]> {
        writeln!(ask)?;
        let theirs = answers.next().ok_or("the Python peer ended")??.parse()?;
        Ok([own_speed(&engines[0])?, own_speed(&engines[1])?, theirs])
    };
    round()?;
    let rounds = (0..ROUNDS).map(|_| round()).collect::<Result<Vec<_>>>()?;
    drop(ask);
    peer.wait()?;

    let middle = |pick: &dyn Fn(&[f64; 3]) -> f64| median(&Vec::from_iter(rounds.iter().map(pick)));
    for (column, isolation) in ["thread", "process"].into_iter().enumerate() {
        let (ours, theirs) = (middle(&|row| row[column]), middle(&|row| row[2]));
        let ratio = middle(&|row| row[column] / row[2]);
        let line = format!(
            "decode in a {isolation}: {ours:.1} tokens/s against {theirs:.1}, {ratio:.3}x (at least 0.95x)"
        );
        report(ratio >= 0.95, line);
    }
    Ok(())
}

fn cancel_in_decode(engine: &Engine) -> Result {
    let mut latencies = Vec::new();
    for round in 0..ROUNDS {
        let mut task = engine.chat_with(PROMPT, &endless(engine, 1000)?);
        pollster::block_on(task.next());
        std::thread::sleep(Duration::from_millis(50 + 7 * round as u64));
        latencies.push(ms_until_idle(engine, task)?);
    }
    let (middle, most) = (median(&latencies), worst(&latencies));
    report(
        most <= 250.0,
        format!("cancel in decode: {middle:.0} ms, worst {most:.0} (at most 250)"),
    );
    Ok(())
}

fn cancel_in_prefill(engine: &Engine) -> Result {
    let short = TextOptions::new().sampling(Sampling::greedy()).max_tokens(20);
    let mut history = vec![Message::user("My name is Ada. Say hello.")];
    history.push(engine.chat_with(history.clone(), &short).blocking().wait()?.to_message());
    let with = |text: String| [history.as_slice(), &[Message::user(text)]].concat();

    let (mut latencies, mut remembered) = (Vec::new(), true);
    for _ in 0..3 {
        let task = engine.chat_with(with(" the".repeat(1800)), &short);
        std::thread::sleep(Duration::from_millis(200));
        let (worker, asked) = (engine.worker_pid().ok_or("no worker")?, Instant::now());
        task.cancel();
        let cancelled = task.blocking().wait() == Err(lariat::Error::Cancelled);
        latencies.push(asked.elapsed().as_secs_f64() * 1e3);
        if !cancelled || std::fs::exists(format!("/proc/{worker}"))? {
            return Err("the prefill was not ended by killing its worker".into());
        }
        let reply = engine.chat_with(with("What is my name?".into()), &short).blocking().wait()?;
        remembered &= reply.text.contains("Ada");
    }
    let most = worst(&latencies);
    report(
        most <= 1250.0,
        format!("cancel in prefill: reaped in {most:.0} ms at worst (at most 1250)"),
    );
    report(remembered, "the chat then carries on with its history".into());
    Ok(())
}

fn look_for_leaks(engine: &Engine) -> Result {
    let (worker, long) = (engine.worker_pid().ok_or("no worker")?, endless(engine, 400)?);
    let measure = || -> Result<[i64; 3]> {
        for _ in 0..LEAK_ROUNDS {
            let mut task = engine.chat_with(PROMPT, &long).blocking();
            task.next();
            task.cancel_handle().cancel();
            let _ = task.wait();
            engine.chat_with(PROMPT, &long.clone().max_tokens(8)).blocking().wait()?;
        }
        let status = std::fs::read_to_string(format!("/proc/{worker}/status"))?;
        let field = status.split("RssAnon:").nth(1).and_then(|it| it.split_whitespace().next());
        let count = |kind| std::fs::read_dir(format!("/proc/{worker}/{kind}")).map(Iterator::count);
        Ok([field.ok_or("no RssAnon")?.parse()?, count("task")? as i64, count("fd")? as i64])
    };
    // The first pass fills the allocator's pools.
    let (before, after) = (measure()?, measure()?);
    let [kib, threads, files] = [0, 1, 2].map(|index| after[index] - before[index]);
    let line = format!(
        "{LEAK_ROUNDS} rounds of cancel then chat: {kib:+} KiB on {} (at most 1%), {threads:+} threads, {files:+} files",
        before[0]
    );
    report(kib <= before[0] / 100 && threads <= 0 && files <= 0, line);
    Ok(())
}
