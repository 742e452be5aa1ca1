//! A cancel inside the vocoder, the cost of cancel points, and the wait for the first audio.
//!
//! `cargo bench -p lariat --bench speech -- PROJECTOR [cancel] [cancel-points] [first-audio]`
//!
//! `crates/lariat-fixtures/speech/speech.py OUT --full` writes the projector,
//! `OUT/tts-full-mmproj.gguf`. Its widths are production-sized, and the language model is tiny.

mod support;

use std::process::ExitCode;
use std::time::{Duration, Instant};

use lariat::{Engine, Event, Sampling, Speech, SpeechOptions, Stage, Task};
use lariat_core::{Job, Monitor};
use lariat_fixtures::{TTS, trace};
use support::{Result, median, ms_until_idle, report, worst};

const THREADS: usize = 2;
const CANCELS: usize = 20;
const ROUNDS: usize = 5;
const WINDOW_FRAMES: f64 = 72.0;
/// The generated model makes a frame of each byte and 11 more, so five of these last 30 s.
const SENTENCE: &str = "The keeper climbed the stairs, lit the lamp and watched the ships go by. ";

type Part = fn(&str) -> Result;

fn main() -> Result<ExitCode> {
    support::main(|args| {
        let (projector, chosen) = args.split_first().ok_or("give the path of the projector")?;
        let parts: [(&str, Part); 3] =
            [("cancel", cancels), ("cancel-points", cancel_points), ("first-audio", first_audio)];
        (parts.into_iter())
            .filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|part| part == name))
            .try_for_each(|(_, part)| part(projector))
    })
}

fn engine(projector: &str) -> Result<Engine> {
    Ok(Engine::load(TTS.config().projector(projector).threads(THREADS)).blocking().wait()?)
}

fn seeded() -> SpeechOptions {
    SpeechOptions::new().sampling(Sampling::new().seed(1))
}

/// A request whose vocoder has just begun. One frame is padded to a whole window.
fn in_vocoder(engine: &Engine) -> Result<Task<Speech>> {
    let mut task = engine.speak(SENTENCE, &seeded().max_frames(1));
    loop {
        match pollster::block_on(task.next()).ok_or("the vocoder reported no cancel point")? {
            Event::Progress(progress) if progress.stage == Stage::Vocode => return Ok(task),
            _ => {}
        }
    }
}

fn cancels(projector: &str) -> Result {
    let engine = engine(projector)?;
    let mut window = Duration::MAX;
    for _ in 0..2 {
        let (task, began) = (in_vocoder(&engine)?, Instant::now());
        task.blocking().wait()?;
        window = window.min(began.elapsed());
    }
    let mut latencies = Vec::new();
    // Evenly spaced, and short of the end, where a cancel could arrive too late to prove anything.
    for index in 0..CANCELS {
        let task = in_vocoder(&engine)?;
        std::thread::sleep(window.mul_f64(0.95 * (index as f64 + 0.5) / CANCELS as f64));
        latencies.push(ms_until_idle(&engine, task)?);
    }
    let (median, window) = (median(&latencies), window.as_secs_f64() * 1e3);
    report(
        median <= 5.0 && worst(&latencies) <= 25.0,
        format!(
            "cancel in the vocoder: idle after {median:.1} ms (worst {:.0}), 1/{:.0} of a {window:.0} ms window",
            worst(&latencies),
            window / median
        ),
    );
    Ok(())
}

/// The two backends take turns, and each figure is the best of the rounds: noise only adds time.
fn cancel_points(projector: &str) -> Result {
    let mut spec = TTS.spec();
    (spec.projector, spec.settings.threads) = (Some(projector.into()), Some(THREADS));
    // Only the stock kernels have cancel points.
    spec.settings.kernels = lariat::Kernels::Stock;
    let monitor = Monitor { cancel: &Default::default(), report: &|_| {} };
    // One copy of the weights serves both sides: where they lie in memory matters more than cancel points.
    let mut backend = lariat_llama::load(&spec, monitor)?.backend;
    let job = Job::Speak(lariat_core::Speak {
        offset: None,
        text: SENTENCE.into(),
        options: seeded().max_frames(8),
        streamed: true,
    });
    let (mut frame, mut window) = ([f64::MAX; 2], [f64::MAX; 2]);
    for round in 0..ROUNDS {
        for side in [round % 2, 1 - round % 2] {
            lariat_llama::skip_cancel_points(side == 1);
            let trace = trace(&mut *backend, &job, |_| false);
            trace.outcome.transpose()?;
            let ms: Vec<_> = trace.steps.iter().map(|step| step.as_secs_f64() * 1e3).collect();
            let [_prompt, frames @ .., vocoder] = &ms[..] else { return Err("no frames".into()) };
            frame[side] = frame[side].min(median(frames));
            window[side] = window[side].min(*vocoder);
        }
    }
    let [with, without] = [0, 1].map(|side| WINDOW_FRAMES * frame[side] + window[side]);
    report(
        with / without <= 1.03,
        format!(
            "cancel points cost {:.1}% of a window with its frames: a frame {:.1} against {:.1} ms, the vocoder {:.0} against {:.0} ms",
            (with / without - 1.0) * 100.0,
            frame[0],
            frame[1],
            window[0],
            window[1]
        ),
    );
    Ok(())
}

fn first_audio(projector: &str) -> Result {
    let engine = engine(projector)?;
    let (mut task, began) =
        (engine.speak(SENTENCE.repeat(5), &seeded()).blocking(), Instant::now());
    task.find(|event| matches!(event, Event::Audio(_)));
    let first = began.elapsed();
    let (speech, total) = (task.wait()?, began.elapsed());
    report(
        first <= total / 3,
        format!(
            "first audio of {:.1?}: after {first:.1?}, {:.2} of the total {total:.1?}",
            speech.duration,
            first.div_duration_f64(total)
        ),
    );
    Ok(())
}
