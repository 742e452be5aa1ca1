//! `lariat talk` and `lariat validate voice`.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use lariat::TranscribeOptions;
use lariat_fixtures::{Parrot, QUESTION, WHISPER, WHISPER_BASE};
use lariat_media::to_s16le;
use lariat_testing::{end, load};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::samples;
use crate::packs::not_passed;
use crate::support::*;

fn talk(args: &[&str]) -> Command {
    let mut command =
        lariat(&["talk", "--threads", "1", "--temperature", "0", "--max-tokens", "12"]);
    command.args(args);
    command
}

fn words_in(audio: Vec<u8>) -> String {
    end(load(WHISPER_BASE).transcribe(audio, &TranscribeOptions::new())).unwrap().text
}

#[test]
fn a_recorded_question_gets_a_spoken_answer_from_the_default_models() {
    let folder = tempfile::tempdir().unwrap();
    let answer = folder.path().join("answer.wav");
    let shown = run(talk(&["--input", QUESTION, "--output"]).arg(&answer), "").ok();
    assert!(
        shown.starts_with("> What is the capital of France?\n") && shown.contains("Paris"),
        "{shown}"
    );
    assert!(words_in(std::fs::read(answer).unwrap()).contains("Paris"));
}

#[test]
fn pipes_stand_in_for_both_devices_and_the_events_then_go_to_standard_error() {
    for input in [to_s16le(&samples(QUESTION)), std::fs::read(QUESTION).unwrap()] {
        let mut child = talk(&["--input", "-", "--output", "-", "--json", "--recognizer", WHISPER])
            .spawn()
            .unwrap();
        let mut stdin = child.stdin.take().unwrap();
        std::thread::spawn(move || stdin.write_all(&input));
        let output = child.wait_with_output().unwrap();
        let notes = String::from_utf8(output.stderr).unwrap();
        let events: Vec<Value> =
            notes.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        assert!(
            output.status.success() && events[0]["voice_activity"]["started"].is_number(),
            "{notes}"
        );
        assert_eq!(events.last().unwrap()["reply_ended"]["outcome"], "completed");
        assert!(words_in(output.stdout).contains("Paris"));
    }
}

#[test]
fn ctrl_c_ends_an_endless_reply_and_completes_the_file() {
    let (folder, model) = (tempfile::tempdir().unwrap(), Parrot::endless().file());
    let answer = folder.path().join("answer.flac");
    let args = [
        "talk",
        "--input",
        "-",
        "--json",
        "--recognizer",
        WHISPER,
        "--output",
        answer.to_str().unwrap(),
    ];
    let mut child = with_model(&args, &model.path).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    stdin.write_all(&to_s16le(&[samples(QUESTION), vec![0.0; 16_000]].concat())).unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert_eq!(events.by_ref().filter(|event| event.starts_with(r#"{"words""#)).take(3).count(), 3);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    events.for_each(drop);
    finish(child).ok();
    assert!(samples(answer).iter().any(|sample| sample.abs() > 0.05));
}

#[test]
fn a_last_turn_that_fails_is_one_error_event_and_a_failed_command() {
    let model = Parrot::saying(["Yes."]).file();
    let args =
        ["talk", "--input", QUESTION, "--output", "/dev/null", "--json", "--recognizer", WHISPER];
    // This model reads a byte a token, so the question does not fit where a greeting does.
    let ran = run(
        with_model(&args, &model.path).args(["--context", "256", "--system", &"s".repeat(212)]),
        "",
    );
    let errors: Vec<_> =
        ran.stdout.lines().filter(|event| event.starts_with(r#"{"error""#)).collect();
    assert!(matches!(errors[..], [only] if only.contains("ContextExceeded")), "{}", ran.stdout);
    ran.fails(1, "the last turn failed");
}

#[test]
fn what_cannot_be_used_is_refused_before_any_model_is_fetched() {
    let refused =
        |args: &[&str], cause| run(talk(args).args(["-m", "missing.gguf"]), "").fails(2, cause);
    refused(&["--input", "missing.wav", "--output", "/dev/null"], "missing.wav");
    refused(&["--input", QUESTION, "--output", "answer.xyz"], "not xyz");
    refused(&["--input", QUESTION, "--output", "/dev/null", "--speed", "9"], "speed");
}

/// ALSA's file plugin records from one pipe and plays into another, whose other ends set the pace.
#[cfg(target_os = "linux")]
#[test]
fn with_no_files_it_uses_the_devices_or_says_that_there_are_none() {
    use std::fs::{self, File};
    use std::io::Read;

    let folder = tempfile::tempdir().unwrap();
    let [config, microphone, speakers] =
        ["alsa.conf", "in", "out"].map(|name| folder.path().join(name));
    let with_devices = |args: &[&str]| {
        let mut command = talk(args);
        command.args(["--recognizer", WHISPER]).env("ALSA_CONFIG_PATH", &config);
        command
    };
    fs::write(&config, "").unwrap();
    run(&mut with_devices(&["--output", "/dev/null"]), "").fails(2, "there is no microphone");
    run(&mut with_devices(&["--input", QUESTION]), "").fails(2, "no sound device to play on");

    assert!(Command::new("mkfifo").args([&microphone, &speakers]).status().unwrap().success());
    let plugin = |files| format!("{{ type file; slave.pcm {{ type null }} format raw; {files} }}");
    let (capture, playback) = (
        plugin(format!("file \"/dev/null\"; infile {microphone:?}")),
        plugin(format!("file {speakers:?}")),
    );
    fs::write(
        &config,
        format!("pcm.default {{ type asym; capture.pcm {capture} playback.pcm {playback} }}"),
    )
    .unwrap();
    // A pipe that is open both ways outlasts the command's trial of each device.
    let open = |pipe| File::options().read(true).write(true).open(pipe).unwrap();
    let (mut microphone, mut speakers) = (open(&microphone), open(&speakers));
    let (question, (send, played)) = (to_s16le(&samples(QUESTION)), std::sync::mpsc::channel());
    std::thread::spawn(move || {
        let (mut periods, mut block) = (question.chunks_exact(480), [0; 720]);
        while microphone.write_all(periods.next().unwrap_or(&[0; 480])).is_ok()
            && speakers.read_exact(&mut block).is_ok()
            && send.send(block).is_ok()
        {
            std::thread::sleep(std::time::Duration::from_millis(15));
        }
    });
    let mut child = with_devices(&["--json"]).spawn().unwrap();
    let mut events = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(events.by_ref().any(|event| event.contains("reply_ended")));
    // The pipe holds more than a second of what was played.
    let sound: Vec<_> = played.try_iter().chain(played.iter().take(120)).flatten().collect();
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    finish(child).ok();
    let sound = lariat::Pcm::new(lariat_media::from_s16le(sound.as_chunks().0), 24_000);
    assert!(words_in(lariat_media::to_wav(&sound)).contains("Paris"));
}

#[test]
fn the_voice_pack_passes_on_the_default_models() {
    assert_eq!(not_passed(&mut lariat(&["validate", "voice", "--threads", "1"])), [""; 0]);
}
