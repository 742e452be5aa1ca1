//! The short ways to name a model and a prompt, and the commands of `lariat chat`.

use std::path::Path;

use lariat_fixtures::{Parrot, SMOLLM2, SMOLVLM};
use serde_json::Value;

use crate::support::*;

/// A parrot's prompt has one token for each byte.
fn prompt_lengths(output: &str) -> Vec<u64> {
    let length =
        |line| serde_json::from_str::<Value>(line).unwrap()["usage"]["prompt_tokens"].as_u64();
    output.lines().map(|line| length(line).unwrap()).collect()
}

fn chat(model: &Path, script: &str) -> Ran {
    run(lariat(&["chat", "--json", "--threads", "1"]).arg(model), script)
}

#[test]
fn the_first_word_is_a_model_only_if_it_can_be_nothing_else() {
    let model = Parrot::saying(["ok"]).file();
    let path = model.path.to_str().unwrap();
    let length = |words: &[&str], variable: &str, piped: &str| {
        let mut command = lariat(&[&["run", "--json", "--threads", "1"], words].concat());
        prompt_lengths(&run(command.env("LARIAT_MODEL", variable), piped).ok())[0]
    };
    let frame = length(&["-m", path, "x"], "", "") - 1;
    assert_eq!(length(&[path, "one", "--seed", "1", "two"], "missing.gguf", ""), frame + 7);
    assert_eq!(length(&[path], "", "piped"), frame + 5);
    assert_eq!(length(&["one", "two"], path, ""), frame + 7);
    assert_eq!(length(&["-m", path, path], "missing.gguf", ""), frame + path.len() as u64);
    for prompt in ["hf:// is what?", "lost.gguf", "src", "SmolLM2-135M-Instruct"] {
        assert_eq!(length(&[prompt], path, ""), frame + prompt.len() as u64);
    }
    run(lariat(&["chat", path, "-m", path]).env("LARIAT_MODEL", path), "")
        .fails(2, "cannot be used with");
}

#[test]
fn a_cached_model_goes_by_its_source_or_its_short_name() {
    for model in
        [&[SMOLLM2][..], &["smollm2-135m-instruct"], &["-m", "HuggingFaceTB/SmolLM2-135M-Instruct"]]
    {
        let mut command =
            lariat(&["run", "--threads", "1", "--temperature", "0", "--max-tokens", "12"]);
        let ran = run(command.args(model).args("What is the capital of France?".split(' ')), "");
        assert!(!ran.stderr.contains("starter") && ran.ok().contains("Paris"));
    }
    assert!(run(&mut lariat(&["inspect", "SmolLM2-135M-Instruct"]), "").ok().contains("llama"));
}

#[test]
fn instructions_and_options_change_in_the_middle_and_a_turn_can_be_retried() {
    let model = Parrot::saying(["o", "k"]).file();
    let lengths = |script| prompt_lengths(&chat(&model.path, script).ok());
    let [first, second] = lengths("a\nb\n")[..] else { panic!() };
    assert_eq!(lengths("a\n/retry\nb\n/retry\n"), [first, first, second, second]);
    let system = "<|im_start|>system\nBe brief.<|im_end|>\n".len() as u64;
    let script = "/system Ramble.\n/system \"Be brief.\"\na\n/clear\na\n/system \"\"\nb\n";
    let [with, cleared, without] = lengths(script)[..] else { panic!() };
    assert!(with > first && with <= first + system && cleared == with && without == second);

    let ran = chat(
        &model.path,
        "/set max-tokens 1\n/set temperature=0.2\na\n/set\n/set max_tokens default\na\n/help\n",
    );
    assert!(
        ["max_tokens 1\n", "temperature 0.2\n", "seed default\n", "/retry"]
            .iter()
            .all(|it| ran.stderr.contains(it)),
        "{}",
        ran.stderr
    );
    let texts = Vec::from_iter(
        ran.ok().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["text"].take()),
    );
    assert_eq!(texts, ["o", "ok"]);
    for (script, message) in [
        ("/set heat 1", "/set takes temperature"),
        ("/set top_k 0.5", "top_k cannot be"),
        ("/set top_p 2", "top_p"),
        ("/retry", "no message"),
        ("/image a.png", "image input"),
        ("\"\"\"a\nb", "ends inside"),
    ] {
        chat(&model.path, script).fails(2, message);
    }
}

#[test]
fn triple_quotes_make_one_message_however_the_script_was_saved() {
    let model = Parrot::saying(["ok"]).file();
    let frame = prompt_lengths(&chat(&model.path, "x").ok())[0] - 1;
    for script in ["\"\"\"\n/exit\n\n  b\\\n\"\"\"\n", "\u{FEFF}\"\"\"/exit\r\n\r\n  b\\\"\"\"\r\n"]
    {
        assert_eq!(
            prompt_lengths(&chat(&model.path, script).ok()),
            [frame + "/exit\n\n  b\\".len() as u64]
        );
    }
}

#[test]
fn a_picture_goes_with_the_next_message() {
    let folder = tempfile::tempdir().unwrap();
    let sign = concat!(env!("CARGO_MANIFEST_DIR"), "/../lariat-fixtures/images/hotel.png");
    std::fs::copy(sign, folder.path().join("my sign.png")).unwrap();
    std::fs::write(folder.path().join("notes.png"), "no picture").unwrap();
    let chat = |script| {
        let args =
            ["chat", SMOLVLM, "--temperature", "0", "--max-tokens", "20", "--image-tokens", "64"];
        run(lariat(&args).current_dir(&folder), script)
    };
    assert!(
        chat("/image my\\ sign.png\nWhat does the sign say?\n")
            .ok()
            .to_lowercase()
            .contains("hotel")
    );
    chat("/image notes.png\n").fails(2, "invalid");
}

#[test]
fn doctor_calls_the_starter_a_toy_and_marks_what_was_not_run() {
    assert!(run(&mut lariat(&["doctor"]), "").ok().contains("is a toy"));
    let report = run(&mut lariat(&["doctor", "--json"]), "").json();
    assert!(report["memory"].as_u64() > Some(1 << 30));
    assert!(
        report["suggested_models"].as_array().unwrap().iter().any(|model| model["tested"] == true)
    );
}
