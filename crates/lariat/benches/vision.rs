//! The latency of a cancel while an image is being encoded.
//!
//! `cargo bench -p lariat --bench vision -- [IMAGE]`

mod support;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use lariat::{Engine, Message, ModelConfig, Sampling, TextOptions};
use support::{Result, median, ms_until_idle, report, worst};

const CANCELS: usize = 20;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let image = PathBuf::from(args.first().map_or(
            concat!(env!("CARGO_MANIFEST_DIR"), "/../lariat-fixtures/images/hotel.png"),
            String::as_str,
        ));
        let options = TextOptions::new().sampling(Sampling::greedy()).max_tokens(8).logprobs(0);
        let ask = |engine: &Engine| {
            engine.chat_with(Message::user("What word is written?").image(image.clone()), &options)
        };
        let load = || {
            Engine::load(ModelConfig::new(lariat_fixtures::SMOLVLM).threads(2)).blocking().wait()
        };
        let clean = ask(&load()?).blocking().wait()?;

        let (engine, mut random, mut times) = (load()?, fastrand::Rng::with_seed(1), Vec::new());
        // Finished tiles are kept, so the waits add up to less than the whole image.
        let longest_wait = clean.timings.prefill / CANCELS as u32;
        for _ in 0..CANCELS {
            let task = ask(&engine);
            std::thread::sleep(Duration::from_millis(50) + longest_wait.mul_f64(random.f64()));
            times.push(ms_until_idle(&engine, task)?);
        }
        let (median, worst, whole) = (median(&times), worst(&times), clean.timings.prefill);
        report(
            median <= 5.0 && worst <= 25.0,
            format!(
                "cancel in an encode of {whole:.1?}: idle after {median:.1} ms, worst {worst:.1} ms"
            ),
        );
        report(
            ask(&engine).blocking().wait()?.logprobs == clean.logprobs,
            format!("the next answer equals the clean one, {:?}", clean.text),
        );
        Ok(())
    })
}
