//! `speak`, `transcribe` and their packs, on generated weights.

use std::fs;
use std::path::Path;
use std::process::Command;

use lariat_fixtures::{ASR, SPOKEN_WAV, SpeechModel, TTS};
use serde_json::json;

use crate::packs::not_passed;
use crate::support::*;

fn on(model: SpeechModel, args: &[&str]) -> Command {
    let mut command = lariat(args);
    command.args(model.args());
    command
}

fn speak(output: &Path, args: &[&str]) -> Command {
    let mut command = on(TTS, &["speak", "--seed", "1"]);
    command.args(args).arg("-o").arg(output);
    command
}

#[test]
fn a_file_a_stream_and_text_saved_on_windows_give_the_same_samples() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Out.WAV");
    let summary = run(&mut speak(&path, &["--json"]), "\u{FEFF}Hello\r\nthere.\r\n").json();
    let file = fs::read(&path).unwrap();
    assert_eq!(file[40..44], (file.len() as u32 - 44).to_le_bytes());
    assert_eq!(summary["frames"], (file.len() - 44) / 2 / 1920);
    assert_eq!((&summary["sample_rate"], &summary["truncated"]), (&json!(24_000), &json!(false)));

    let streamed = speak("-".as_ref(), &["Hello\nthere."]).output().unwrap().stdout;
    assert!(streamed.starts_with(b"RIFF") && streamed[44..] == file[44..]);
}

#[test]
fn a_capped_speech_says_so_and_replaces_the_file_behind_a_link() {
    let folder = tempfile::tempdir().unwrap();
    let (link, file) = (folder.path().join("link.wav"), folder.path().join("file.wav"));
    fs::write(&file, [0; 99_999]).unwrap();
    std::os::unix::fs::symlink(&file, &link).unwrap();
    let ran = run(&mut speak(&link, &["Hello", "--max-frames", "2", "--speaker", SPOKEN_WAV]), "");
    assert!(ran.code == 0 && ran.stderr.contains("truncated at --max-frames"), "{}", ran.stderr);
    assert_eq!(fs::read(file).unwrap().len(), 44 + 2 * 2 * 1920);
}

#[test]
fn a_refused_request_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kept.wav");
    fs::write(&path, "precious").unwrap();
    for (args, cause) in [
        (&[][..], "there is no text"),
        (&["Hi", "--language", "Klingon"], "is not one of"),
        (&["Hi", "--speaker", "missing.wav"], "speaker"),
        (&["Hi", "--temperature", "-1"], "temperature"),
    ] {
        run(&mut speak(&path, args), "").fails(2, cause);
    }
    run(on(ASR, &["speak", "Hi"]).arg("-o").arg(&path), "").fails(2, "is a speech recogniser");
    run(&mut speak(&path.with_extension("aac"), &["Hi"]), "").fails(2, "or pcm, not aac");
    run(&mut speak(&folder.path().join("no/folder.wav"), &["Hi"]), "")
        .fails(2, "cannot be written");
    run(&mut speak("-".as_ref(), &["Hi", "--json"]), "").fails(2, "standard output");
    assert_eq!(fs::read(&path).unwrap(), b"precious");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_transcript_comes_as_text_or_json() {
    let transcribe = |args: &[&str]| run(on(ASR, &["transcribe", SPOKEN_WAV]).args(args), "");
    assert_eq!(transcribe(&[]).ok(), "hello world\n");
    let json = transcribe(&["--format", "json", "--language", "de", "--prompt", "Lariat"]).json();
    assert_eq!((&json["language"], &json["no_speech"]), (&json!("german"), &json!(false)));
    let segment = json!({ "start": 0.0, "end": json["duration"], "text": json["text"], "language": "german" });
    assert_eq!(json["segments"], json!([segment]));

    let cut = transcribe(&["--max-tokens", "4"]);
    assert_eq!(cut.stdout, "hello\n");
    cut.fails(1, "max_tokens");
    run(&mut on(TTS, &["transcribe", SPOKEN_WAV]), "").fails(2, "is a text-to-speech model");
    run(&mut lariat(&["transcribe", "missing.wav", "-m", "none"]), "").fails(2, "missing.wav");
}

#[test]
fn the_tts_pack_passes_in_a_thread() {
    assert_eq!(not_passed(&mut on(TTS, &["validate", "tts", "--isolation", "thread"])), [""; 0]);
}

#[test]
fn the_tts_pack_passes_in_a_process() {
    assert_eq!(not_passed(&mut on(TTS, &["validate", "tts", "--isolation", "process"])), [""; 0]);
}

#[test]
fn the_stt_pack_passes_and_skips_what_a_scripted_model_cannot_show() {
    let pack = |expect, isolation| {
        let args = ["validate", "stt", "--audio", SPOKEN_WAV, "--expect", expect];
        not_passed(on(ASR, &args).args(["--isolation", isolation]))
    };
    for isolation in ["thread", "process"] {
        let skipped = ["skip edge_truncated_riff", "skip edge_long_boundary"];
        assert_eq!(pack("Hello, world!", isolation), skipped);
    }
    assert_eq!(pack("the quick brown fox", "thread")[0], "fail generate");
}
