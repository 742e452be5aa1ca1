//! Many recordings in one command, and the files that it writes.

use std::fs;
use std::path::Path;

use lariat_fixtures::{ASR, SPOKEN_WAV};
use serde_json::Value;
use tempfile::TempDir;

use crate::support::*;

/// It has two recordings, and `bad.wav`, which is none.
fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.wav", "b é.take2.wav"] {
        fs::copy(SPOKEN_WAV, folder.path().join(name)).unwrap();
    }
    fs::write(folder.path().join("bad.wav"), "<html>").unwrap();
    folder
}

fn transcribe(folder: &TempDir, args: &[&str]) -> Ran {
    run(lariat(&["transcribe"]).args(args).args(ASR.args()).current_dir(folder), "")
}

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_bad_file_is_reported_and_the_rest_are_written() {
    let folder = folder();
    let files = ["bad.wav", "a.wav", "missing.wav", "b é.take2.wav"];
    let ran = transcribe(
        &folder,
        &[&files[..], &["--output-dir", "new/subs", "--format", "srt"]].concat(),
    );
    assert!(ran.stderr.contains("bad.wav: ") && ran.stderr.contains("missing.wav: "));
    ran.fails(2, "2 of the 4 files failed");
    let subtitles = folder.path().join("new/subs");
    assert_eq!(names(&subtitles), ["a.srt", "b é.take2.srt"]);
    let printed = transcribe(&folder, &["a.wav", "--format", "srt"]).ok();
    assert_eq!(fs::read_to_string(subtitles.join("a.srt")).unwrap(), printed);

    let lines = transcribe(&folder, &[&files[..2], &["--json"]].concat()).stdout;
    let lines: Vec<Value> = lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(
        [&lines[0]["error"]["kind"], &lines[1]["file"], &lines[1]["text"]],
        ["InvalidInput", "a.wav", "hello world"]
    );
    let text = transcribe(&folder, &["a.wav", "b é.take2.wav"]).ok();
    assert_eq!(text, "==> a.wav <==\nhello world\n==> b é.take2.wav <==\nhello world\n");
}

#[test]
fn the_extension_gives_the_format_and_a_failure_leaves_the_old_file() {
    let folder = folder();
    let read = |name| fs::read_to_string(folder.path().join(name)).unwrap();
    for (name, start) in
        [("t.txt", "hello"), ("t.json", "{"), ("t.SRT", "1\n"), ("t.vtt", "WEBVTT")]
    {
        assert_eq!(transcribe(&folder, &["a.wav", "-o", name]).ok(), "");
        assert!(read(name).starts_with(start), "{name}");
    }
    transcribe(&folder, &["a.wav", "-o", "t.vtt", "--line-width", "10"]).ok();
    assert!(read("t.vtt").ends_with("\nhello\nworld\n\n"));

    let before = names(folder.path());
    transcribe(&folder, &["a.wav", "-o", "t.txt", "--max-tokens", "4"]).fails(1, "so far: hello");
    assert_eq!((read("t.txt"), names(folder.path())), ("hello world\n".into(), before));
}

#[test]
fn what_would_lose_work_or_be_ignored_is_refused() {
    let folder = folder();
    for (args, cause) in [
        ("a.wav bad.wav -o t.srt", "--output-dir"),
        ("a.wav bad.wav --format srt", "--output-dir"),
        ("a.wav sub/A.mp3 --output-dir out", "both be written"),
        ("a.wav -o ./a.wav --format text", "would replace a.wav"),
        ("a.wav -o t.docx", "--format"),
        ("a.wav -o no/t.srt", "cannot be written"),
        ("a.wav --output-dir a.wav", "cannot be made"),
        ("a.wav --line-width 30", "srt and vtt"),
        ("a.wav --format srt --line-width 3", "from 10 to 200"),
        ("a.wav --words", "timing the words"),
        ("- -", "only once"),
        ("/dev/zero", "not audio"),
    ] {
        transcribe(&folder, &args.split(' ').collect::<Vec<_>>()).fails(2, cause);
    }
    assert_eq!(names(folder.path()).len(), 3);
}

#[cfg(feature = "whisper")]
#[test]
fn the_default_is_whisper_unless_the_command_needs_qwen() {
    let ran = run(&mut lariat(&["transcribe", SPOKEN_WAV]), "");
    assert!(ran.stderr.contains("openai/whisper-base") && ran.ok().contains("fox"));
    let home = tempfile::tempdir().unwrap();
    for args in [["--language", "yue"], ["--context", "2048"]] {
        let mut offline = lariat(&["transcribe", SPOKEN_WAV]);
        offline
            .args(args)
            .env("HF_HUB_OFFLINE", "1")
            .env("HF_HOME", home.path())
            .env("LARIAT_HOME", home.path());
        run(&mut offline, "").fails(1, "Using hf://ggml-org/Qwen3-ASR");
    }
}
