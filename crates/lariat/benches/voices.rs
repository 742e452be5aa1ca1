//! The speed, cancel latency, memory and intelligibility of Piper and Kokoro, on 2 threads.
//!
//! Arguments: any of `speed`, `cancel`, `words` and `memory`, or none for all, and `piper` or
//! `kokoro` for one model. `PEER_PYTHON` names a Python that has onnxruntime, to run beside `speed`.

mod support;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use lariat::{
    Engine, EngineConfig, Event, Isolation, ModelConfig, Sampling, SpeechOptions, TranscribeOptions,
};
use lariat_core::CancelToken;
use lariat_core::passages::passage_end;
use lariat_fixtures::{
    KOKORO, Kokoro, PIPER, SENTENCES, WHISPER_BASE, model_file, word_errors, words,
};
use lariat_phonemes::{Accent, Language, Notation};
use support::{Result, median, ms_until_idle, peak_mb, report, worst};

/// Its first passage is a whole sentence of about 4 seconds, with no comma to start early at.
const TEXT: &str = "The old keeper climbed the winding stairs and lit the great lamp before dark. \
    Far below him, the waves broke over the rocks. A ship passed safely in the night, and nobody \
    on board ever knew his name.";
/// Nearly the longest passage, which has the longest steps.
const LONG_SENTENCE: &str = "Hi. When the storm had finally passed over the little harbour town the \
    fishermen went down to the water together and counted their boats and began mending the nets \
    that the wind had torn to pieces.";
const ROUNDS: usize = 5;
const CANCELS: u32 = 20;

struct Voice {
    name: &'static str,
    model: PathBuf,
    accent: Accent,
    notation: Notation,
    peer_files: Vec<PathBuf>,
}

fn main() -> Result<ExitCode> {
    support::main(|arguments| {
        let among = |group: &[&str], name: &str| {
            arguments.iter().any(|given| given == name)
                || !arguments.iter().any(|given| group.contains(&given.as_str()))
        };
        let wants = |part| among(&["speed", "cancel", "words", "memory"], part);
        let kokoro = Kokoro::new(env!("CARGO_TARGET_TMPDIR"));
        let kokoro_files = vec![
            kokoro.voices.join("af_heart.bin"),
            model_file(&format!("{KOKORO}/tokenizer.json")),
        ];
        let voices = [
            Voice {
                name: "piper",
                model: model_file(PIPER),
                accent: Accent::British,
                notation: Notation::Espeak,
                peer_files: Vec::new(),
            },
            Voice {
                name: "kokoro",
                model: kokoro.model.clone(),
                accent: Accent::American,
                notation: Notation::Misaki,
                peer_files: kokoro_files,
            },
        ];
        for voice in voices.iter().filter(|voice| among(&["piper", "kokoro"], voice.name)) {
            let began = Instant::now();
            let engine = load(&voice.model)?;
            println!("{} loads in {:.2?}", voice.name, began.elapsed());
            wants("speed").then(|| speed(&engine, voice)).transpose()?;
            wants("cancel").then(|| cancel(&engine)).transpose()?;
            wants("words").then(|| round_trip(&engine)).transpose()?;
            wants("memory").then(|| memory(&load(&voice.model)?)).transpose()?;
        }
        Ok(())
    })
}

fn load(model: &Path) -> Result<Engine> {
    let config = EngineConfig::new().isolation(Isolation::Process);
    Ok(Engine::load_with(ModelConfig::from(model).threads(2), config).blocking().wait()?)
}

fn seeded(seed: usize) -> SpeechOptions {
    SpeechOptions::new().sampling(Sampling::new().seed(seed as u64))
}

/// The seconds to the first audio, and the times real time.
fn timed(engine: &Engine, text: &str) -> Result<[f64; 2]> {
    let (began, mut task) = (Instant::now(), engine.speak(text, &seeded(1)).blocking());
    task.find(|event| matches!(event, Event::Audio(_)));
    let first = began.elapsed().as_secs_f64();
    Ok([first, task.wait()?.duration.div_duration_f64(began.elapsed())])
}

fn speed(engine: &Engine, voice: &Voice) -> Result {
    println!("        the first request has audio after {:.0} ms", timed(engine, TEXT)?[0] * 1e3);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(timed(engine, TEXT)?);
        theirs.extend(
            std::env::var("PEER_PYTHON").ok().map(|python| peer(&python, voice)).transpose()?,
        );
    }
    let medians = |runs: &[[f64; 2]]| {
        [0, 1].map(|at| median(&runs.iter().map(|run| run[at]).collect::<Vec<_>>()))
    };
    let [first, pace] = medians(&ours);
    let line = format!("first audio in {:.0} ms, {pace:.2}x real time", first * 1e3);
    match voice.name {
        "piper" => report(first <= 0.2 && pace >= 8.0, format!("{line} (at most 200, at least 8)")),
        _ => println!("        {line}"),
    }
    if !theirs.is_empty() {
        let [their_first, their_pace] = medians(&theirs);
        println!(
            "        onnxruntime: {:.0} ms, {their_pace:.2}x; Lariat starts {:.2}x as soon, at {:.2}x its speed",
            their_first * 1e3,
            their_first / first,
            pace / their_pace
        );
    }
    Ok(())
}

/// The peer gets the same passages, already as phonemes.
fn peer(python: &str, voice: &Voice) -> Result<[f64; 2]> {
    let (language, mut passages, mut rest) =
        (Language::English { accent: voice.accent, day_first: false }, Vec::new(), TEXT);
    while !rest.is_empty() {
        let (passage, later) =
            rest.split_at(passage_end(rest, passages.is_empty()).unwrap_or(rest.len()));
        let words = language.pronounce(passage, voice.notation, &CancelToken::default())?;
        let words =
            words.iter().map(|word| word.phonemes.chars().chain(word.pause).collect::<String>());
        passages.push(words.collect::<Vec<_>>().join(" "));
        rest = later;
    }
    let mut command = Command::new(python);
    command
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/onnxruntime_peer.py"))
        .env("ORT_DISABLE_TELEMETRY", "1");
    let output =
        command.arg(&voice.model).arg(passages.join("\n")).args(&voice.peer_files).output()?;
    let figures = String::from_utf8(output.stdout)?
        .split_whitespace()
        .flat_map(str::parse)
        .collect::<Vec<_>>();
    Ok(figures
        .try_into()
        .map_err(|_| format!("the peer failed: {}", String::from_utf8_lossy(&output.stderr)))?)
}

/// Cancels at points spread over a run. More text follows, so that no run ends first.
fn cancel(engine: &Engine) -> Result {
    let began = Instant::now();
    timed(engine, LONG_SENTENCE)?;
    let run = began.elapsed();
    let at = |point| {
        let mut task = engine.speak([LONG_SENTENCE; 9].join(" "), &seeded(1));
        let until = Instant::now() + run * point / CANCELS;
        // The events are read, or the request would be paused and have nothing to stop.
        while Instant::now() < until {
            let next = std::pin::pin!(task.next());
            drop(next.poll(&mut std::task::Context::from_waker(std::task::Waker::noop())));
            std::thread::sleep(Duration::from_millis(1));
        }
        ms_until_idle(engine, task)
    };
    let waits = (1..=CANCELS).map(at).collect::<Result<Vec<_>>>()?;
    let (usual, longest) = (median(&waits), worst(&waits));
    let line =
        format!("cancel to idle: median {usual:.1} ms, worst {longest:.1} ms (at most 25 and 50)");
    report(usual <= 25.0 && longest <= 50.0, line);
    Ok(())
}

fn round_trip(engine: &Engine) -> Result {
    let (whisper, mut errors) =
        (Engine::load(ModelConfig::new(WHISPER_BASE).threads(2)).blocking().wait()?, 0);
    for (seed, sentence) in SENTENCES.lines().enumerate() {
        let audio = engine.synthesize(sentence, &seeded(seed)).blocking().wait()?.audio;
        let heard = whisper
            .transcribe(audio, &TranscribeOptions::new().language("en"))
            .blocking()
            .wait()?
            .text;
        let wrong = word_errors(sentence, &heard);
        if wrong > 0 {
            println!("        {wrong} wrong in: {heard}");
        }
        errors += wrong;
    }
    let count = words(SENTENCES).len();
    let share = 100.0 - 100.0 * errors as f64 / count as f64;
    report(share >= 97.0, format!("whisper-base gets {share:.1}% of {count} words (at least 97)"));
    Ok(())
}

fn memory(engine: &Engine) -> Result {
    let text = SENTENCES.replace('\n', "\n\n");
    let once = engine.speak(&text, &seeded(1)).blocking().wait()?.duration;
    let early = peak_mb(engine)?;
    let length = engine
        .speak(text.repeat(3_600 / once.as_secs() as usize + 1), &seeded(2))
        .blocking()
        .wait()?
        .duration;
    let late = peak_mb(engine)?;
    let line = format!(
        "peak memory {late:.0} MB after {length:.0?}, and {early:.0} MB after {once:.0?} (at most 1.1x)"
    );
    report(late <= 1.1 * early, line);
    Ok(())
}
