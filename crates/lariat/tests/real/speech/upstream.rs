//! Equal samples to llama.cpp's own `llama-tts`: without the real weights, this is the evidence
//! that real speech will be right.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use lariat::Pcm;
use lariat_fixtures::{SPOKEN_WAV, TTS};

use super::*;
use crate::support::*;

/// The copy that was built with the linked llama.cpp, whose build script printed where it is.
fn llama_tts() -> PathBuf {
    let this_test = std::env::current_exe().unwrap();
    let scripts = fs::read_dir(this_test.ancestors().nth(2).unwrap().join("build")).unwrap();
    let program = |script: fs::DirEntry| {
        let printed = fs::read_to_string(script.path().join("output")).ok()?;
        let root = printed.lines().find_map(|line| line.strip_prefix("cargo:root="))?;
        let name = format!("bin/llama-tts{}", std::env::consts::EXE_SUFFIX);
        let program = Path::new(root).join(name);
        Some((program.metadata().ok()?.modified().ok()?, program))
    };
    scripts.flatten().filter_map(program).max().expect("llama-tts was not built").1
}

fn upstream(text: &str, args: &[&str]) -> Vec<i16> {
    let wav = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(llama_tts());
    command.args(["-m", TTS.weights, "-mm", TTS.projector, "-t", "1", "-c", "2048", "-s", "7"]);
    let output = command.args(["-p", text]).args(args).arg("-o").arg(wav.path()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let file = fs::read(wav).unwrap();
    file[44..].as_chunks().0.iter().copied().map(i16::from_le_bytes).collect()
}

/// Rounded as `llama-tts` rounds.
fn own(text: &str, options: &SpeechOptions) -> Vec<i16> {
    let speech = end(load(TTS.config()).synthesize(text, options)).unwrap();
    speech.audio.samples.iter().map(|sample| (sample * 32767.0) as i16).collect()
}

#[test]
fn the_defaults_give_upstreams_samples() {
    let expected = upstream(TWO_WINDOWS, &[]);
    assert!(expected.len() > 72 * FRAME_SAMPLES && own(TWO_WINDOWS, &seeded(7)) == expected);

    // It asks for this penalty, but over a window that llama.cpp reads as empty.
    let penalised = SpeechOptions::new().sampling(Sampling::new().seed(7).repeat_penalty(1.05));
    assert!(own(TWO_WINDOWS, &penalised) != expected);
}

#[test]
fn a_language_a_voice_and_sampling_give_upstreams_samples() {
    let args = "--tts-lang de --temp 1.1 --top-k 9 --top-p 0.8 --min-p 0.01 --repeat-penalty 1.5 --repeat-last-n 2048";
    let folder = tempfile::tempdir().unwrap();
    // At the encoder's own rate, since the two programs have different resamplers.
    let reader = lariat_media::AudioReader::open(Path::new(SPOKEN_WAV).into(), 24_000).unwrap();
    let clip = reader.read_to_end(Duration::MAX, &Default::default()).unwrap();
    let voice = folder.path().join("voice.wav");
    fs::write(&voice, lariat_media::to_wav(&Pcm::new(clip, 24_000))).unwrap();

    let args: Vec<_> =
        args.split(' ').chain(["--tts-speaker-file", voice.to_str().unwrap()]).collect();
    let sampling = Sampling::new().seed(7).temperature(1.1).top_k(9).top_p(0.8).min_p(0.01);
    let options = SpeechOptions::new().language("de").speaker(voice.clone());
    let own = own(ONE_WINDOW, &options.sampling(sampling.repeat_penalty(1.5)));
    assert!(!own.is_empty() && own == upstream(ONE_WINDOW, &args));
}
