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
    ran(&[], b"caf\xE9").fails(2, "not UTF-8");
    ran(&["hi", "--temperature", "NaN"], b"").fails(2, "temperature");
    ran(&["hi", "--stop", ""], b"").fails(2, "stop");
    ran(&["hi", "--context", "8"], b"").fails(2, "21 tokens");
    ran(&["hi", "--timeout", "0.000001"], b"").fails(1, "timed out");
    let missing = run(&mut lariat(&["run", "hi", "--json", "-m", "missing.gguf"]), "");
    assert_eq!(serde_json::from_str::<Value>(&missing.stdout).unwrap()["error"]["kind"], "Model");
    missing.fails(1, "missing.gguf");
}

#[test]
fn utf_16_reads_as_utf_8_does_and_is_refused_without_its_mark() {
    let (model, embedder) = (Parrot::saying(["ok"]).file(), lariat_fixtures::decoder_embedder());
    let text = "één 🙂\r\nਊ two\r\n\r\nthree\r\n";
    let saved = |mark: &str, order: fn(u16) -> [u8; 2]| {
        format!("{mark}{text}").encode_utf16().flat_map(order).collect::<Vec<_>>()
    };
    for (command, model, field) in [
        ("tokenize", &model.path, ""),
        ("run", &model.path, "/usage"),
        ("chat", &model.path, "/usage"),
        ("embed", &embedder.path, ""),
    ] {
        let ran = |input: &[u8]| run(&mut with_model(&[command, "--json"], model), input);
        let read = |input: &[u8]| {
            let field = |line| serde_json::from_str::<Value>(line).unwrap().pointer(field).cloned();
            ran(input).ok().lines().map(field).collect::<Option<Vec<_>>>().unwrap()
        };
        let clean = read(text.as_bytes());
        assert_eq!(read(&saved("\u{FEFF}", u16::to_le_bytes)), clean, "{command}");
        assert_eq!(read(&saved("\u{FEFF}", u16::to_be_bytes)), clean, "{command}");
        ran(&saved("", u16::to_le_bytes)).fails(2, "NUL characters");
    }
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

#[test]
fn a_schema_file_holds_the_reply_however_it_was_saved() {
    let (model, folder) = (Parrot::saying(["no"]).file(), tempfile::tempdir().unwrap());
    let file = folder.path().join("schema.json");
    let answer = |schema: &str, limit: &str| {
        std::fs::write(&file, schema).unwrap();
        run(
            with_model(&["run", "hi", "--max-tokens", limit], &model.path)
                .arg("--schema")
                .arg(&file),
            "",
        )
    };
    for schema in ["{\"const\":\n[\"é\"]}", "\u{FEFF}{\"const\":\r\n[\"é\"]}\r\n"] {
        assert_eq!(answer(schema, "99").ok(), "[\"é\"]\n");
    }
    answer("{\"const\": [1, 2, 3]}", "2").fails(1, "incomplete");
    answer("{\"const\":", "99").fails(2, "is not JSON");
    answer("{\"uniqueItems\": true}", "99").fails(2, "#/uniqueItems");
}

#[test]
fn thinking_goes_to_stderr() {
    let model = Parrot::agent(["<think>", "hmm", "</think>", "ok"]).file();
    let ran = run(&mut with_model(&["run", "hi"], &model.path), "");
    assert_eq!((ran.stderr.trim(), ran.stdout.as_str()), ("hmm", "ok\n"));
}

#[test]
fn a_chat_is_saved_and_loaded_with_its_cache() {
    let (model, folder) = (Parrot::saying(["ok"]).file(), tempfile::tempdir().unwrap());
    let chat = |script: &str| {
        run(with_model(&["chat", "--json"], &model.path).current_dir(&folder), script)
    };
    let before = chat("hello\n/save my chat\n").json();
    let after = chat("/load \"my chat\"\nagain\n").json();
    assert!(after["usage"]["cached_tokens"].as_u64() >= before["usage"]["prompt_tokens"].as_u64());
    chat("/load missing\n").fails(2, "cannot be read");
}

#[test]
fn bench_reports_its_figures_and_where_the_model_ran() {
    let model = Parrot::endless().file();
    let report = run(
        &mut with_model(&["bench", "--json", "--rounds", "1", "--tokens", "8"], &model.path),
        "",
    )
    .json();
    assert!(report["model"]["weights"]["CPU"].as_u64().unwrap() > 0);
    let figures = report["figures"].as_array().unwrap();
    assert!(
        figures.len() == 6 && figures.iter().all(|figure| figure["median"].as_f64().unwrap() > 0.0),
        "{report}"
    );
}

#[test]
fn the_cache_flags_reach_the_model() {
    let ask = |family: lariat_fixtures::Family, cache_type| {
        let args =
            ["run", "hi", "--max-tokens", "2", "--cache-ram", "0", "--cache-type", cache_type];
        run(&mut with_model(&args, &family.model().file().path), "")
    };
    ask(lariat_fixtures::Family::Gemma3, "Q4_0").ok();
    ask(lariat_fixtures::Family::Gemma3, "q3").fails(2, "is not f16, q8_0 or q4_0");
    ask(lariat_fixtures::Family::Mamba2, "q8_0").fails(2, "cache_type");
}
