//! `run`, `chat` and `tokenize`.

use lariat_fixtures::Parrot;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn the_starter_is_announced_answers_and_then_works_offline() {
    let args = ["run", "--threads", "1", "--temperature", "0", "What is the capital of France?"];
    for offline in ["0", "1"] {
        let ran = run(lariat(&args).env("HF_HUB_OFFLINE", offline), "");
        assert!(ran.stderr.contains("starter"));
        assert!(ran.ok().contains("Paris"));
    }
}

#[test]
fn the_reply_goes_to_stdout_in_both_isolations() {
    let model = Parrot::saying(["Hello", " there", "!"]).file();
    for isolation in ["thread", "process"] {
        let ran = run(&mut with_model(&["run", "hi", "--isolation", isolation], &model.path), "");
        assert_eq!((ran.code, ran.stdout.as_str(), ran.stderr.as_str()), (0, "Hello there!\n", ""));
    }
    let cut = run(
        &mut with_model(&["run", "--raw", "hi", "--max-tokens", "1", "--json"], &model.path),
        "",
    )
    .json();
    assert_eq!((&cut["text"], &cut["finish_reason"]), (&json!("Hello"), &json!("length")));
    assert_eq!(
        run(&mut with_model(&["run", "hi", "--stop", " th"], &model.path), "").ok(),
        "Hello\n"
    );
}

#[test]
fn a_prompt_file_with_a_bom_and_crlf_is_read_like_a_clean_one() {
    let model = Parrot::saying(["ok"]).file();
    let usage = |args: &[&str], stdin: &str| {
        run(with_model(&["run", "--json"], &model.path).args(args), stdin).json()["usage"].clone()
    };
    let clean = usage(&["a\nb"], "");
    assert_eq!(usage(&[], "\u{FEFF}a\r\nb\r\n"), clean);
    assert_eq!(usage(&["a"], "b\n"), usage(&["a\n\nb"], ""));
}

#[test]
fn bad_input_exits_with_2_and_a_failure_with_1() {
    let model = Parrot::endless().file();
    let ran =
        |args: &[&str], stdin: &[u8]| run(with_model(&["run"], &model.path).args(args), stdin);
    ran(&[], b"").fails(2, "no prompt");
    ran(&[], b"\xFF\xFEh\0i\0").fails(2, "not UTF-8");
    ran(&["hi", "--temperature", "NaN"], b"").fails(2, "temperature");
    ran(&["hi", "--stop", ""], b"").fails(2, "stop");
    ran(&["hi", "--context", "8"], b"").fails(2, "21 tokens");
    ran(&["hi", "--timeout", "0.000001"], b"").fails(1, "timed out");
    let missing = run(&mut lariat(&["run", "hi", "--json", "-m", "missing.gguf"]), "");
    assert_eq!(serde_json::from_str::<Value>(&missing.stdout).unwrap()["error"]["kind"], "Model");
    missing.fails(1, "missing.gguf");
}

#[test]
fn chat_remembers_until_it_is_cleared() {
    let model = Parrot::saying(["ok"]).file();
    let lines = run(&mut with_model(&["chat", "--json"], &model.path), "a\r\nb\n/clear\nc\n").ok();
    let tokens = |line| {
        serde_json::from_str::<Value>(line).unwrap()["usage"]["prompt_tokens"].as_u64().unwrap()
    };
    assert_eq!(lines.lines().map(tokens).collect::<Vec<_>>(), [20, 44, 20]);
}

#[test]
fn tokenize_adds_nothing_and_changes_nothing() {
    let model = Parrot { wants_bos: true, ..Parrot::saying(["ok"]) }.file();
    assert_eq!(
        run(&mut with_model(&["tokenize"], &model.path), "a\r\n<|im_end|>").json(),
        json!([97, 13, 10, 257])
    );
}
