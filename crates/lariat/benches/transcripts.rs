//! Whisper on long speech, on 2 threads: word times, word errors and speed beside a peer, and memory.
//!
//! Arguments: any of `times`, `errors` and `memory`, or none for all. `WHISPER` names a model other
//! than whisper-base. `PEER` is a command that is given a WAV file, and prints a line for each of its
//! ways to transcribe it: a name, the seconds that it took and the text, with tabs between.

mod support;

use std::fs;
use std::io::BufWriter;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

use lariat::{
    Engine, EngineConfig, Isolation, ModelConfig, Pcm, TranscribeOptions, Transcript, WavWriter,
};
use lariat_fixtures::{
    Kokoro, PIPER, SENTENCES, WHISPER_BASE, mixed, music, noise, word_errors, words,
};
use lariat_media::{AudioReader, to_wav};
use lariat_testing::Reading;
use support::{Result, median, peak_mb, report};

const RATE: u32 = 16_000;
const FOLDER: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/transcripts");
/// Prose that was not written for a test.
const LICENCE: &str = include_str!("../LICENSE-APACHE");

fn main() -> Result<ExitCode> {
    support::main(|arguments| {
        let wants = |part| arguments.is_empty() || arguments.iter().any(|given| given == part);
        fs::create_dir_all(FOLDER)?;
        let kokoro = Kokoro::new(env!("CARGO_TARGET_TMPDIR"));
        let text = text()?;
        let readings = [
            ("Piper", reading("piper", PIPER.into(), &text)?),
            ("Kokoro", reading("kokoro", kokoro.model.clone().into(), &text)?),
        ];
        let both = readings.each_ref().map(|(_, reading)| &reading.pcm.samples[..]).concat();
        if wants("times") {
            let engine = whisper()?;
            readings.iter().try_for_each(|(name, reading)| times(&engine, name, reading))?;
        }
        wants("errors").then(|| errors(&both, &format!("{text} {text}"))).transpose()?;
        wants("memory").then(|| memory(&both)).transpose().map(drop)
    })
}

/// About five minutes: the fifty sentences, and the licence's definitions.
fn text() -> Result<String> {
    let from = LICENCE.find("\"License\" shall").ok_or("the licence has changed")?;
    let to = LICENCE.find("\"Contribution\" shall").ok_or("the licence has changed")?;
    Ok(SENTENCES.replace('\n', " ")
        + &LICENCE[from..to].split_whitespace().collect::<Vec<_>>().join(" "))
}

/// It is kept between runs, since Kokoro takes minutes.
fn reading(name: &str, voice: ModelConfig, text: &str) -> Result<Reading> {
    let (audio, times) = (format!("{FOLDER}/{name}.wav"), format!("{FOLDER}/{name}.json"));
    if !Path::new(&times).exists() {
        let reading = Reading::new(&Engine::load(voice).blocking().wait()?, text);
        fs::write(&audio, to_wav(&reading.pcm))?;
        fs::write(&times, serde_json::to_vec(&reading.words)?)?;
    }
    let samples =
        AudioReader::open(audio.into(), RATE)?.read_to_end(Duration::MAX, &Default::default())?;
    Ok(Reading { pcm: Pcm::new(samples, RATE), words: serde_json::from_slice(&fs::read(times)?)? })
}

fn whisper() -> Result<Engine> {
    let model =
        ModelConfig::new(std::env::var("WHISPER").unwrap_or(WHISPER_BASE.into())).threads(2);
    Ok(Engine::load_with(model, EngineConfig::new().isolation(Isolation::Process))
        .blocking()
        .wait()?)
}

fn hear(engine: &Engine, audio: impl Into<lariat::AudioSource>) -> Result<Transcript> {
    Ok(engine.transcribe(audio, &TranscribeOptions::new()).blocking().wait()?)
}

fn times(engine: &Engine, name: &str, reading: &Reading) -> Result {
    let errors = reading.start_errors(&hear(engine, reading.pcm.clone())?);
    let errors: Vec<_> = errors.iter().map(|error| error.as_secs_f64() * 1e3).collect();
    let near = errors.iter().filter(|&&error| error <= 150.0).count() as f64;
    let (share, all) = (100.0 * near / errors.len() as f64, reading.words.len());
    report(
        share >= 95.0,
        format!(
            "{name}, {:.0?}: {} of {all} words heard as written, and {share:.1}% of those start within \
             150 ms (at least 95%); median {:.0} ms",
            reading.pcm.duration(),
            errors.len(),
            median(&errors)
        ),
    );
    Ok(())
}

fn errors(speech: &[f32], text: &str) -> Result {
    let engine = whisper()?;
    let rate = |heard: &str| 100.0 * word_errors(text, heard) as f64 / words(text).len() as f64;
    let background = mixed(&music(40), &noise(40), 0.0);
    let mixes = [("clean", speech.to_vec()), ("noise and music", mixed(speech, &background, 5.0))];
    for (name, samples) in mixes {
        let file = format!("{FOLDER}/mix.wav");
        fs::write(&file, to_wav(&Pcm::new(samples, RATE)))?;
        let began = Instant::now();
        let transcript = hear(&engine, file.clone())?;
        let (seconds, ours) = (began.elapsed().as_secs_f64(), rate(&transcript.text));
        println!("{name}, {:.0?}: {ours:.2}% word errors in {seconds:.1} s", transcript.duration);
        let Ok(peer) = std::env::var("PEER") else { continue };
        let output = Command::new("sh").args(["-c", &format!("{peer} \"$0\""), &file]).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        for line in String::from_utf8(output.stdout)?.lines() {
            let [way, time, heard] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
                return Err(format!("the peer printed {line:?}").into());
            };
            let (theirs, ratio) = (rate(heard), time.parse::<f64>()? / seconds);
            report(ours <= theirs, format!("the peer, {way}: {theirs:.2}% word errors (no fewer)"));
            report(ratio >= 1.0, format!("Lariat has {ratio:.2}x its speed (at least 1)"));
        }
    }
    Ok(())
}

fn memory(speech: &[f32]) -> Result {
    let peak = |minutes: usize| -> Result<f64> {
        let file = tempfile::NamedTempFile::new_in(FOLDER)?;
        let mut wav = WavWriter::seekable(BufWriter::new(file.as_file()), RATE)?;
        let seconds = speech.chunks_exact(RATE as usize).cycle().take(60 * minutes);
        seconds.into_iter().try_for_each(|second| wav.write(second))?;
        wav.finish()?;
        let engine = whisper()?;
        hear(&engine, file.path())?;
        peak_mb(&engine)
    };
    let (short, long) = (peak(10)?, peak(120)?);
    let line = format!(
        "peak memory {long:.0} MB for two hours, and {short:.0} MB for ten minutes (at most 1.1x)"
    );
    report(long <= 1.1 * short, line);
    Ok(())
}
