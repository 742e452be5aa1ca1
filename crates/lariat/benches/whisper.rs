//! Whisper's speed, timing, memory and cancel latency, on 2 threads.
//!
//! Arguments: `[MODEL [CLIP [PEER COMMAND...]]]`. The peer is given the clip as its last argument,
//! and prints the seconds that it took, its load aside.

mod support;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use lariat::{Engine, EngineConfig, Isolation, ModelConfig, TranscribeOptions, Transcript};
use lariat_fixtures::{Talk, WHISPER};
use support::{Result, median, ms_until_idle, peak_mb, report, worst};

const RUNS: usize = 5;

fn main() -> Result<ExitCode> {
    support::main(|arguments| {
        let model = ModelConfig::new(arguments.first().map_or(WHISPER, String::as_str)).threads(2);
        let load =
            || Engine::load_with(model.clone(), EngineConfig::new().isolation(Isolation::Process));
        let folder = tempfile::tempdir()?;
        let save = |talk: &Talk| {
            let file = folder.path().join(format!("{}.wav", talk.sentences.len()));
            std::fs::write(&file, lariat_media::to_wav(&talk.pcm)).map(|()| file)
        };
        let clip = arguments.get(1).map_or_else(|| save(&Talk::new(3)), |clip| Ok(clip.into()))?;
        let engine = load().blocking().wait()?;
        let seconds = speed(&engine, &clip, arguments.get(2..).unwrap_or_default())?;
        cancel(&engine, &clip, seconds)?;

        let engine = load().blocking().wait()?;
        timed(&engine, &save(&Talk::new(17))?)?;
        let (short_peak, talk) = (peak_mb(&engine)?, Talk::new(170));
        let (transcript, seconds) = timed(&engine, &save(&talk)?)?;
        let (length, peak) = (transcript.duration, peak_mb(&engine)?);
        let pace = length.as_secs_f64() / seconds;
        report(pace >= 5.0, format!("{length:.0?} of speech: {pace:.1}x real time (at least 5)"));
        let off = talk.timing_error(&transcript.segments)?;
        report(off <= 1.0, format!("each sentence once, at worst {off:.2} s off (at most 1)"));
        let line =
            format!("peak memory {peak:.0} MB, and {short_peak:.0} MB for a minute (at most 1.1x)");
        report(peak <= 1.1 * short_peak, line);
        Ok(())
    })
}

fn timed(engine: &Engine, file: &Path) -> Result<(Transcript, f64)> {
    let began = Instant::now();
    let transcript = engine.transcribe(file, &TranscribeOptions::new()).blocking().wait()?;
    Ok((transcript, began.elapsed().as_secs_f64()))
}

/// Returns the seconds that the clip takes.
fn speed(engine: &Engine, clip: &Path, peer: &[String]) -> Result<f64> {
    let length = timed(engine, clip)?.0.duration;
    let runs = (0..RUNS).map(|_| Ok(timed(engine, clip)?.1)).collect::<Result<Vec<_>>>()?;
    let (seconds, pace) = (median(&runs), length.as_secs_f64() / median(&runs));
    report(
        pace >= 5.0,
        format!("{length:.1?} in {seconds:.3} s: {pace:.1}x real time (at least 5)"),
    );
    if let [program, arguments @ ..] = peer {
        let output = Command::new(program).args(arguments).arg(clip).output()?;
        let failed =
            |_| format!("the peer printed no time: {}", String::from_utf8_lossy(&output.stderr));
        let theirs: f64 = String::from_utf8_lossy(&output.stdout).trim().parse().map_err(failed)?;
        println!(
            "        the peer takes {theirs:.3} s: Lariat has {:.2}x its speed",
            theirs / seconds
        );
    }
    Ok(seconds)
}

/// Cancels at points spread over the first three quarters of a pass.
fn cancel(engine: &Engine, clip: &Path, seconds: f64) -> Result {
    let at = |point: u32| {
        let task = engine.transcribe(clip, &TranscribeOptions::new());
        std::thread::sleep(Duration::from_secs_f64(seconds) * point / 20);
        ms_until_idle(engine, task)
    };
    let latencies = (1..=15).map(at).collect::<Result<Vec<_>>>()?;
    let (usual, longest) = (median(&latencies), worst(&latencies));
    let line = format!(
        "cancel to idle: median {usual:.1} ms, worst {longest:.1} ms (at most a tenth of a pass)"
    );
    report(longest <= seconds * 100.0, line);
    Ok(())
}
