//! Whisper, subtitles and live input, on the real whisper-tiny.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use lariat_fixtures::{ASR, SPANISH, Talk, WHISPER, words};
use lariat_media::{to_s16le, to_wav};

use crate::support::*;

fn transcribe(args: &[&str]) -> Command {
    with_model(&[&["transcribe"], args].concat(), WHISPER.as_ref())
}

#[test]
fn subtitles_have_a_numbered_cue_for_each_sentence() {
    let (talk, file) = (Talk::new(2), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, to_wav(&talk.pcm)).unwrap();
    let cues = |format| run(transcribe(&["--format", format]).arg(file.path()), "").ok();
    let srt = cues("srt");
    let blocks: Vec<Vec<_>> =
        srt.trim_end().split("\n\n").map(|cue| cue.lines().collect()).collect();
    assert_eq!(
        blocks.iter().map(|cue| (cue[0], cue.len())).collect::<Vec<_>>(),
        [("1", 4), ("2", 3)]
    );
    for (cue, (text, _)) in blocks.iter().zip(&talk.sentences) {
        assert_eq!(words(&cue[2..].join(" ")), words(text));
    }
    let cue =
        |cue: &Vec<&str>| format!("{}\n{}\n\n", cue[1].replace(',', "."), cue[2..].join("\n"));
    assert_eq!(cues("vtt"), format!("WEBVTT\n\n{}", blocks.iter().map(cue).collect::<String>()));
}

#[test]
fn live_input_is_printed_before_it_ends() {
    let (talk, mut child) = (Talk::new(1), transcribe(&["-"]).spawn().unwrap());
    let bytes = to_s16le(&[talk.pcm.samples, vec![0.0; 32_000]].concat());
    let (mut stdin, mut line) = (child.stdin.take().unwrap(), String::new());
    // A pipe may deliver half a sample.
    bytes.chunks(4_001).for_each(|chunk| stdin.write_all(chunk).unwrap());
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(words(&line), words(talk.sentences[0].0));
    drop(stdin);
    assert_eq!(finish(child).ok(), "");
}

#[test]
fn live_input_may_be_silent_but_not_empty() {
    let live = |input| run(lariat(&["transcribe", "-", "--format", "vtt"]).args(ASR.args()), input);
    live(Vec::new()).fails(2, "zero samples");
    assert_eq!(live(vec![0; 64_000]).ok(), "WEBVTT\n\n");
}

#[test]
fn only_whisper_translates() {
    assert!(run(&mut transcribe(&[SPANISH, "--translate"]), "").ok().contains("family"));
    run(lariat(&["transcribe", SPANISH, "--translate"]).args(ASR.args()), "")
        .fails(2, "translation");
}

#[test]
fn a_checkpoint_is_described_and_never_imported() {
    let model = run(&mut lariat(&["inspect", WHISPER, "--json"]), "").json();
    assert_eq!(model["runtime"], "whisper");
    assert_eq!(model["metadata"]["general.name"], "whisper-tiny");
    assert_eq!(model["weights_by_type"]["F32"], 37_760_640);
    run(&mut lariat(&["inspect", &format!("{WHISPER}:Q8_0")]), "").fails(2, "no import");
    run(&mut with_model(&["run", "Hi"], WHISPER.as_ref()), "").fails(2, "is a speech recogniser");
}
