//! `lariat bench`: how fast a text model runs on this device.

use std::hint::black_box;
use std::time::{Duration, Instant};

use clap::Args;
use lariat::{Device, Engine, Error, Event, ModelInfo, Reply, Task, TextOptions};
use serde::Serialize;
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Result;
use crate::model_args::{ModelArgs, STARTER};
use crate::output::{print_fields, print_json};

/// Larger than any CPU's cache.
const BANDWIDTH_BYTES: usize = 512 << 20;

#[derive(Args)]
pub struct Bench {
    /// Tokens in the prompt
    #[arg(long, value_name = "N", default_value = "512", value_parser = clap::value_parser!(u32).range(8..=1 << 20))]
    prompt_tokens: u32,
    /// Tokens to generate
    #[arg(long, value_name = "N", default_value = "128", value_parser = clap::value_parser!(u32).range(2..=1 << 20))]
    tokens: u32,
    /// How many times each is measured
    #[arg(long, value_name = "N", default_value = "5", value_parser = clap::value_parser!(u32).range(1..=1000))]
    rounds: u32,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Serialize)]
struct Figure {
    name: &'static str,
    unit: &'static str,
    median: f64,
    lowest: f64,
    highest: f64,
}

impl Bench {
    pub fn run(mut self, json: bool) -> Result {
        self.model.default_to_variable();
        let (model, mut figures) = self.model.with_engine(STARTER, |engine| {
            Ok((engine.model().unwrap_or_default(), self.measure(engine)?))
        })?;
        let weights: u64 = model.weights.values().sum();
        if model.device == Device::Cpu && weights > 0 {
            let decode = figures[1].median * weights as f64;
            figures.push(
                self.figure("memory reads", "GB/s", |_| Ok(read_bandwidth(model.threads) / 1e9))?,
            );
            let share = decode / figures[figures.len() - 1].median / 1e7;
            figures.push(Figure {
                name: "decode, of that",
                unit: "%",
                median: share,
                lowest: share,
                highest: share,
            });
        }
        if json {
            return Ok(print_json(&json!({ "model": *model, "figures": figures }))?);
        }
        let rows = figures.iter().map(|Figure { name, unit, median, lowest, highest }| {
            (*name, format!("{median:.1} {unit} ({lowest:.1} to {highest:.1})"))
        });
        Ok(print_fields(
            &[("model", describe(&model))].into_iter().chain(rows).collect::<Vec<_>>(),
        )?)
    }

    fn measure(&self, engine: &Engine) -> Result<Vec<Figure>> {
        let (driver, parallel) = (self.model.driver(), engine.model().unwrap_or_default().parallel);
        // Numbered prompts share no cached prefix, and with no drafts every token is a pass.
        let mut serial = 0;
        let mut ask = |text: &str, tokens: u32| {
            serial += 1;
            engine.chat_with(
                format!("{serial}. {text}"),
                &TextOptions::new().max_tokens(tokens as usize).speculation(false),
            )
        };
        let (long, story) = (
            " the".repeat(self.prompt_tokens as usize),
            "Write a very long story about a lighthouse keeper.",
        );
        driver.wait(ask(story, 8))?;
        let per_second =
            |tokens: usize, time: Duration| tokens as f64 / time.as_secs_f64().max(1e-9);
        Ok(vec![
            self.figure("prefill", "tokens/s", |_| {
                let Reply { usage, timings, .. } = driver.wait(ask(&long, 1))?;
                Ok(per_second(usage.prompt_tokens - usage.cached_tokens, timings.prefill))
            })?,
            self.figure("decode", "tokens/s", |_| {
                let Reply { usage, timings, .. } = driver.wait(ask(story, self.tokens))?;
                Ok(per_second(usage.completion_tokens.saturating_sub(1), timings.decode))
            })?,
            self.figure("all slots at once", "tokens/s", |_| {
                let (began, tasks) = (
                    Instant::now(),
                    (0..parallel).map(|_| ask(story, self.tokens)).collect::<Vec<_>>(),
                );
                let tokens = tasks
                    .into_iter()
                    .map(|task| Ok(driver.wait(task)?.usage.completion_tokens))
                    .sum::<Result<_>>()?;
                Ok(per_second(tokens, began.elapsed()))
            })?,
            self.figure("cancel in decode", "ms", |_| {
                cancel_latency(driver, ask(story, self.tokens))
            })?,
        ])
    }

    fn figure(
        &self,
        name: &'static str,
        unit: &'static str,
        measure: impl FnMut(u32) -> Result<f64>,
    ) -> Result<Figure> {
        let mut values = (0..self.rounds).map(measure).collect::<Result<Vec<_>>>()?;
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Ok(Figure {
            name,
            unit,
            median: values[last / 2].midpoint(values[last.div_ceil(2)]),
            lowest: values[0],
            highest: values[last],
        })
    }
}

fn describe(model: &ModelInfo) -> String {
    let places: Vec<_> = model
        .weights
        .iter()
        .map(|(device, bytes)| format!(", {} on {device}", indicatif::HumanBytes(*bytes)))
        .collect();
    format!(
        "{}, {} kernels, {} threads, {} slots{}",
        model.name,
        model.kernels.as_deref().unwrap_or("stock"),
        model.threads,
        model.parallel,
        places.concat()
    )
}

fn cancel_latency(driver: Driver, task: Task<Reply>) -> Result<f64> {
    let mut task = task.timeout(driver.timeout).blocking();
    task.find(|event| matches!(event, Event::Text(_) | Event::Reasoning(_)));
    let asked = Instant::now();
    task.cancel_handle().cancel();
    match task.wait() {
        Ok(_) | Err(Error::Cancelled) => Ok(asked.elapsed().as_secs_f64() * 1e3),
        Err(error) => Err(error.into()),
    }
}

/// Bytes a second that this many threads can read, which bounds decoding.
fn read_bandwidth(threads: usize) -> f64 {
    let words = vec![1_u64; BANDWIDTH_BYTES / 8];
    let began = Instant::now();
    std::thread::scope(|scope| {
        for part in black_box(&words).chunks(words.len().div_ceil(threads)) {
            scope.spawn(|| black_box(part.iter().fold(0, |all, word| all ^ word)));
        }
    });
    BANDWIDTH_BYTES as f64 / began.elapsed().as_secs_f64()
}
