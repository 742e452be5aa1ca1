//! `embed`, `rerank` and `decide`.

use std::io::{BufRead, BufReader, Write};

use lariat_fixtures::{tiny_bert, tiny_laya};
use serde_json::{Value, json};

use crate::support::{Ran, finish, lariat, run, with_model};

fn embed(args: &[&str], stdin: impl AsRef<[u8]>) -> Ran {
    run(&mut with_model(&[&["embed"], args].concat(), &tiny_bert()), stdin)
}

fn lines(ran: Ran) -> Vec<Value> {
    ran.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn embed_gives_one_vector_for_each_argument_or_line_however_the_file_was_saved() {
    let vectors = embed(&["Air", "", "Paris", "--dimensions", "4"], "").json();
    assert_eq!(vectors[2].as_array().unwrap().len(), 4);
    for file in ["Air\n\nParis\n", "\u{FEFF}Air\r\n\r\nParis\r\n", "Air\r\rParis\r"] {
        assert_eq!(json!(lines(embed(&["--dimensions", "4"], file))), vectors);
    }
    assert_eq!(lines(embed(&["--dimensions", "1"], "Air\n".repeat(600) + "Paris")).len(), 601);
}

#[test]
fn embed_answers_a_line_before_the_next_is_written() {
    let mut child = with_model(&["embed"], &tiny_bert()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    for text in ["Air", "Paris"] {
        writeln!(child.stdin.as_mut().unwrap(), "{text}").unwrap();
        let vector: Vec<f32> = serde_json::from_str(&answers.next().unwrap().unwrap()).unwrap();
        assert_eq!(vector.len(), 32);
    }
    finish(child).ok();
}

#[test]
fn embed_names_the_line_that_is_refused_or_cut() {
    let file = "Air\n".repeat(300) + &"a ".repeat(600);
    embed(&["--dimensions", "1"], &file).fails(2, "line 301: it has 602 tokens");
    embed(&["--dimensions", "1", "--truncate"], &file).fails(0, "line 301 was cut");
    embed(&[], b"Air\n\xFF\n").fails(2, "line 2 of standard input is not UTF-8");
    embed(&[], "").fails(2, "there are no texts");
}

#[test]
fn rerank_says_which_model_it_chose_and_prints_the_best_first() {
    let documents = "Bread needs yeast.\r\nParis is the capital of France.\r\nCats sleep.\r\n";
    let args = ["rerank", "capital of France", "--top-n", "2", "--threads", "1"];
    let ran = run(&mut lariat(&args), documents);
    assert!(ran.stderr.contains("ms-marco-MiniLM-L6-v2"), "{}", ran.stderr);
    let hits = ran.json();
    assert_eq!(hits.as_array().unwrap().len(), 2);
    assert_eq!(hits[0]["index"], 1);
    assert_eq!(hits[0]["document"], "Paris is the capital of France.");
    assert!(hits[0]["score"].as_f64() > hits[1]["score"].as_f64());
    run(&mut with_model(&["rerank", "q", "d"], &tiny_bert()), "").fails(2, "is an embedding model");
}

#[test]
fn decide_reads_a_file_however_it_was_saved_and_names_a_mistake() {
    let decide =
        |file: &str, stdin: &str| run(&mut with_model(&["decide", file], &tiny_laya()), stdin);
    let request = json!({"state": "Charged twice.", "questions": {
        "team": {"type": "choice", "instructions": "Who?", "criteria": {"shipping": null, "billing": null}},
        "mood": {"type": "score", "instructions": "Mood?", "criteria": ["calm", "cross"]},
    }});
    let response = decide("-", &request.to_string()).json();
    assert_eq!(response["answers"]["mood"]["legend"], json!({"0": "calm", "1": "cross"}));
    assert!(response["answers"]["team"]["probabilities"]["billing"].is_f64());

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("\u{FEFF}{request:#}\n").replace('\n', "\r\n")).unwrap();
    assert_eq!(decide(file.path().to_str().unwrap(), "").json(), response);

    decide("-", "{").fails(2, "standard input is not valid JSON");
    decide("-", &request.to_string().replace("score", "scale")).fails(2, "questions.mood.type");
    decide("-", &request.to_string().replace("mood", "team")).fails(2, "\"team\" appears twice");
    decide("absent.json", "").fails(2, "absent.json cannot be read");
}
