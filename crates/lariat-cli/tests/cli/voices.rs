//! `speak` and its pack on Piper and Kokoro, with real weights.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;

use lariat_fixtures::{Kokoro, PIPER};

use crate::packs::not_passed;
use crate::support::*;

fn speak(args: &[&str]) -> Command {
    let mut command = lariat(&["speak", "--seed", "1", "--threads", "1"]);
    command.args(args);
    command
}

/// The bytes of raw samples.
fn spoken(args: &[&str], stdin: impl AsRef<[u8]>) -> Vec<u8> {
    let file = tempfile::Builder::new().suffix(".pcm").tempfile().unwrap();
    run(speak(args).arg("-o").arg(file.path()), stdin).ok();
    fs::read(file.path()).unwrap()
}

fn samples(bytes: &[u8]) -> Vec<f64> {
    bytes.as_chunks().0.iter().map(|&pair| i16::from_le_bytes(pair).into()).collect()
}

#[test]
fn piper_is_the_default_unless_only_qwen_would_do() {
    let cache = tempfile::tempdir().unwrap();
    let default = |args: &[&str]| {
        let mut command = speak(&["Hi", "-o", "/dev/null"]);
        run(command.args(args).env("HF_HUB_CACHE", cache.path()).env("HF_HUB_OFFLINE", "1"), "")
            .stderr
    };
    for args in [
        &[][..],
        &["--language", "en-GB", "--speed", "2", "--device", "cpu"],
        &["--language=fr", "--speed=2"],
    ] {
        assert!(default(args).starts_with(&format!("Using {PIPER}")), "{args:?}");
    }
    let speaker = format!("--speaker={}", lariat_fixtures::SPOKEN_WAV);
    for arg in
        ["--language=fr", &speaker, "--max-frames=9", "--top-k=9", "--context=999", "--device=gpu"]
    {
        assert!(default(&[arg]).starts_with("Using hf://ggml-org/Qwen3-TTS"), "{arg}");
    }
}

#[test]
fn piped_text_is_spoken_before_it_has_ended() {
    let mut child = speak(&["-o", "-"]).spawn().unwrap();
    let (mut stdin, mut stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    // The pipe is cut inside a character, and inside a Windows line break.
    let text = "Once upon a time, a café\r\n\r\nclosed.".as_bytes();
    stdin.write_all(&text[..24]).unwrap();
    let mut wav = vec![0; 10_000];
    stdout.read_exact(&mut wav).unwrap();
    stdin.write_all(&text[24..26]).and_then(|()| stdin.write_all(&text[26..])).unwrap();
    drop(stdin);
    stdout.read_to_end(&mut wav).unwrap();
    finish(child).ok();
    assert_eq!(wav[24..28], 24_000_u32.to_le_bytes());
    assert!(wav[44..] == spoken(&["Once upon a time, a café"], "closed.\n"));
}

#[test]
fn text_saved_any_way_sounds_the_same_and_bad_text_leaves_no_file() {
    let text = "Zoë is here.\nSo am I.\n";
    let utf16: Vec<_> = format!("\u{FEFF}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let clean = spoken(&[], text);
    assert!(clean == spoken(&[], "Zoe\u{308}\u{A0}is here.  \nSo am I. \n\n"));
    assert!(
        clean == spoken(&[], utf16)
            && clean == spoken(&[], format!("\u{FEFF}{}", text.replace('\n', "\r")))
    );

    let folder = tempfile::tempdir().unwrap();
    let late =
        [" ".repeat(70_000).as_bytes(), b"Hi. ", &[b' '; 70_000], b"caf\xE9 au lait"].concat();
    for (stdin, cause) in
        [(&b" \n"[..], "there is no text"), (b"*** ...", "no word"), (&late, "not UTF-8")]
    {
        run(speak(&["-o"]).arg(folder.path().join("out.wav")), stdin).fails(2, cause);
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn ffmpeg_reads_each_format_back_at_its_true_length() {
    let (text, folder) = ("The keeper lit the lamp.", tempfile::tempdir().unwrap());
    let exact = samples(&spoken(&[text], ""));
    for (format, least) in
        [("wav", f64::INFINITY), ("flac", f64::INFINITY), ("mp3", 15.0), ("opus", 10.0)]
    {
        let path = folder.path().join(format!("out.{format}"));
        run(speak(&[text, "-o"]).arg(&path), "").ok();
        let mut ffmpeg = Command::new("ffmpeg");
        let decoded = ffmpeg
            .args(["-v", "warning", "-i"])
            .arg(&path)
            .args(["-ar", "24000", "-f", "s16le", "-"])
            .output()
            .unwrap();
        let complaints = String::from_utf8_lossy(&decoded.stderr);
        assert!(
            complaints.lines().all(|line| line.contains("Guessed Channel")),
            "{format}: {complaints}"
        );
        let decoded = samples(&decoded.stdout);
        assert_eq!(decoded.len(), exact.len(), "{format}");
        let error: f64 = exact.iter().zip(decoded).map(|(a, b)| (a - b).powi(2)).sum();
        let decibels = 10.0 * (exact.iter().map(|a| a * a).sum::<f64>() / error).log10();
        assert!(decibels >= least, "{format}: {decibels}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_file_it_plays_on_the_device_or_says_that_there_is_none() {
    let folder = tempfile::tempdir().unwrap();
    let (config, device) = (folder.path().join("alsa.conf"), folder.path().join("device"));
    let play = || {
        let mut command = speak(&["Hello there."]);
        command.env("ALSA_CONFIG_PATH", &config);
        command
    };
    fs::write(&config, "").unwrap();
    run(&mut play(), "").fails(2, "no sound device to play on");

    // ALSA's file plugin writes what is played to a pipe, whose reader sets the pace.
    assert!(Command::new("mkfifo").arg(&device).status().unwrap().success());
    fs::write(
        &config,
        format!(
            "pcm.default {{ type file; slave.pcm {{ type null }} file {device:?}; format raw }}"
        ),
    )
    .unwrap();
    let listener = std::thread::spawn(move || sounds_of(&device));
    run(&mut play(), "").ok();
    let expected: Vec<_> = samples(&spoken(&["Hello there."], ""))
        .into_iter()
        .filter(|&sample| sample != 0.0)
        .collect();
    assert!(listener.join().unwrap() == expected);
}

/// The samples that are not silence.
#[cfg(target_os = "linux")]
fn sounds_of(pipe: &Path) -> Vec<f64> {
    let (mut pipe, mut block, mut sounds) = (fs::File::open(pipe).unwrap(), [0; 960], Vec::new());
    while pipe.read_exact(&mut block).is_ok() {
        sounds.extend(samples(&block).into_iter().filter(|&sample| sample != 0.0));
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    sounds
}

#[test]
fn without_espeak_ng_english_is_still_read_and_other_languages_are_refused() {
    let kokoro = Kokoro::new(env!("CARGO_TARGET_TMPDIR"));
    let without = |args: &[&str], model: &Path| {
        run(
            speak(args)
                .args(["-o", "/dev/null", "--json", "-m"])
                .arg(model)
                .env("LARIAT_ESPEAK", "not-installed"),
            "",
        )
    };
    let seconds = |text| without(&[text], PIPER.as_ref()).json()["duration"].as_f64().unwrap();
    assert!(seconds("Ask Vortelbrinski now.") > seconds("Ask now.") + 0.4);
    without(&["Bonjour.", "--voice", "ff_siwis"], &kokoro.model).fails(2, "install espeak-ng");
    let shown = run(lariat(&["inspect"]).arg(&kokoro.model), "").ok();
    assert!(shown.contains("af_heart, af_alloy"), "{shown}");
}

#[test]
fn the_tts_pack_passes_on_piper() {
    for isolation in ["thread", "process"] {
        assert_eq!(
            not_passed(&mut lariat(&[
                "validate",
                "tts",
                "--threads",
                "1",
                "--isolation",
                isolation
            ])),
            [""; 0]
        );
    }
}

#[test]
fn the_tts_pack_passes_on_kokoro() {
    let kokoro = Kokoro::new(env!("CARGO_TARGET_TMPDIR"));
    assert_eq!(not_passed(&mut with_model(&["validate", "tts"], &kokoro.model)), [""; 0]);
}
