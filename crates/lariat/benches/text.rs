//! Prefill and decode speed against `llama-bench`, and the latency of a cancel.
//!
//! `cargo bench -p lariat --bench text -- LLAMA_BENCH [MODEL [THREADS]]`

mod support;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

use lariat::{Engine, EngineConfig, Event, Isolation, ModelConfig, Sampling, TextOptions};
use support::{Result, median, ms_until_idle, report, worst};

const ROUNDS: usize = 5;
const CANCELS: usize = 20;
const PREFILL_TOKENS: usize = 512;
const DECODE_TOKENS: usize = 128;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let peer = args.first().ok_or("give the path of llama-bench")?;
        let source = args.get(1).map_or(lariat_fixtures::SMOLLM2, String::as_str);
        let file = lariat::models::inspect(source).blocking().wait()?.files.remove(0);
        let threads = args.get(2).map_or(Ok(2), |threads| threads.parse())?;
        for isolation in [Isolation::Thread, Isolation::Process] {
            println!("{isolation:?} isolation, {threads} threads");
            let model = ModelConfig::from(file.clone()).threads(threads);
            let engine = Engine::new(EngineConfig::new().isolation(isolation));
            compare_speed(&engine, &model, || peer_speeds(peer, &file, threads))?;
            time_cancels(&engine, &model)?;
            engine.close().blocking().wait()?;
        }
        Ok(())
    })
}

/// A prompt of `tokens` tokens in any common vocabulary.
fn prompt(tokens: usize) -> String {
    " the".repeat(tokens)
}

/// The default sampler, with the end token banned so that a reply is as long as asked.
fn endless(engine: &Engine, tokens: usize) -> Result<TextOptions> {
    let ends = engine.tokenize("<|im_end|><|endoftext|>").blocking().wait()?;
    let sampling = ends
        .into_iter()
        .fold(Sampling::new().seed(1), |sampling, end| sampling.logit_bias(end, f32::NEG_INFINITY));
    Ok(TextOptions::new().sampling(sampling).max_tokens(tokens).speculation(false))
}

/// Tokens a second as a streaming caller sees them, from an empty cache and after a warm-up.
fn own_speeds(engine: &Engine, model: &ModelConfig) -> Result<[f64; 2]> {
    // One sequence, so that each request replaces the last one's cells, as in `llama-bench`.
    engine.set_model(model.clone().parallel(1)).blocking().wait()?;
    let timed = |prompt: String, tokens| -> Result<_> {
        let (options, began) = (endless(engine, tokens)?, std::time::Instant::now());
        let mut task = engine.complete(prompt, &options).blocking();
        task.by_ref().for_each(drop);
        Ok((task.wait()?.usage, began.elapsed().as_secs_f64()))
    };
    timed(" of".repeat(PREFILL_TOKENS), 2)?;
    let (prefill, prefill_time) = timed(prompt(PREFILL_TOKENS), 1)?;
    let (decode, decode_time) = timed("Once".into(), DECODE_TOKENS)?;
    let computed = prefill.prompt_tokens - prefill.cached_tokens;
    Ok([computed as f64 / prefill_time, decode.completion_tokens as f64 / decode_time])
}

fn peer_speeds(peer: &str, file: &Path, threads: usize) -> Result<[f64; 2]> {
    let args = format!("-t {threads} -p {PREFILL_TOKENS} -n {DECODE_TOKENS} -r 1 -o json -m");
    let output = Command::new(peer).args(args.split(' ')).arg(file).output()?;
    let rows: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let speed = |row: usize| rows[row]["avg_ts"].as_f64().ok_or("llama-bench gave no speed");
    Ok([speed(0)?, speed(1)?])
}

fn compare_speed(
    engine: &Engine,
    model: &ModelConfig,
    peer: impl Fn() -> Result<[f64; 2]>,
) -> Result {
    let rounds = (0..ROUNDS)
        .map(|_| Ok((own_speeds(engine, model)?, peer()?)))
        .collect::<Result<Vec<_>>>()?;
    for (index, phase) in ["prefill", "decode"].into_iter().enumerate() {
        let (own, peer): (Vec<_>, Vec<_>) =
            rounds.iter().map(|(own, peer)| (own[index], peer[index])).unzip();
        let ratios: Vec<_> = own.iter().zip(&peer).map(|(own, peer)| own / peer).collect();
        let (ratio, lowest) = (median(&ratios), ratios.iter().copied().fold(f64::MAX, f64::min));
        let speeds = format!("{:.0} against {:.0} tokens/s", median(&own), median(&peer));
        report(
            ratio >= 0.95,
            format!(
                "{phase}: {ratio:.3} of llama-bench ({lowest:.2} to {:.2}), {speeds}",
                worst(&ratios)
            ),
        );
    }
    Ok(())
}

fn time_cancels(engine: &Engine, model: &ModelConfig) -> Result {
    engine.set_model(model.clone()).blocking().wait()?;
    let options = endless(engine, 4000)?;
    let mut random = fastrand::Rng::with_seed(1);
    let (mut in_prefill, mut in_decode) = (Vec::new(), Vec::new());
    for round in 0..CANCELS {
        // Finished slices stay cached, so the cancels move through the whole prompt.
        let depth = (round * 3500 / CANCELS) as u64;
        let mut task = engine.complete(prompt(4000), &options);
        let is_short = |event| matches!(event, Event::Progress(progress) if progress.done < depth);
        while round % 3 == 2 && pollster::block_on(task.next()).is_some_and(is_short) {}
        std::thread::sleep(Duration::from_millis(random.u64(20..400)));
        in_prefill.push(ms_until_idle(engine, task)?);
    }
    for _ in 0..CANCELS {
        let mut task = engine.complete("Once", &options);
        pollster::block_on(task.next());
        std::thread::sleep(Duration::from_millis(random.u64(20..200)));
        in_decode.push(ms_until_idle(engine, task)?);
    }
    for (phase, times) in [("a 4,000-token prefill", in_prefill), ("decode", in_decode)] {
        let (median, worst) = (median(&times), worst(&times));
        report(
            median <= 5.0 && worst <= 25.0,
            format!("cancel in {phase}: idle after {median:.1} ms, worst {worst:.1} ms"),
        );
    }
    Ok(())
}
