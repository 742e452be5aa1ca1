//! Decisions on a tiny seeded checkpoint, against what the `laya` package gave.

use lariat::{Answer, DecisionRequest, Decisions, Error, ErrorKind, Question};
use lariat_fixtures::{recorded_results, tiny_laya};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::support::{assert_invalid, end, load};

#[derive(Deserialize)]
struct Case {
    request: DecisionRequest,
    response: Value,
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

fn difference(a: &Value, b: &Value) -> f64 {
    (a.as_f64().unwrap() - b.as_f64().unwrap()).abs()
}

/// Checks the shape of an answer, and gives the largest error of a probability in it.
fn error_of(answer: &Value, expected: &Value) -> f64 {
    let fields: &[&str] = match expected["type"].as_str().unwrap() {
        "choice" => &["type", "choice", "probabilities", "confidence"],
        "score" => &["type", "score", "legend", "probabilities", "confidence"],
        _ => &["type", "noul"],
    };
    assert_eq!(keys(answer), fields);
    for field in ["type", "choice", "legend"] {
        assert_eq!(answer[field], expected[field]);
    }
    if expected["type"] == "noul" {
        return difference(&answer["noul"], &expected["noul"]);
    }
    assert!(expected["score"].is_null() || difference(&answer["score"], &expected["score"]) < 3e-3);
    let (found, expected) = (&answer["probabilities"], &expected["probabilities"]);
    assert_eq!(keys(found), keys(expected));
    keys(found).into_iter().map(|key| difference(&found[key], &expected[key])).fold(0.0, f64::max)
}

#[test]
fn answers_are_those_of_the_laya_package() {
    let engine = load(tiny_laya());
    let cases: Vec<Case> = serde_json::from_str(&recorded_results("laya")).unwrap();
    assert!(cases.len() >= 24);
    let mut worst = 0.0;
    for Case { request, response: expected } in cases {
        let decisions = end(engine.decide(request)).unwrap();
        let response = serde_json::to_value(&decisions).unwrap();
        assert_eq!(serde_json::from_str::<Decisions>(&response.to_string()).unwrap(), decisions);
        assert_eq!(keys(&response["answers"]), keys(&expected["answers"]));
        for (id, answer) in &decisions.answers {
            let expected = &expected["answers"][id];
            worst = error_of(&response["answers"][id], expected).max(worst);
            assert!(difference(&answer.confidence().into(), &expected["confidence"]) < 1e-3);
        }
        assert_eq!(decisions.usage.input_tokens, expected["usage"]["input_tokens"]);
        assert_eq!(
            json!(decisions.usage.truncated_questions),
            expected["usage"]["truncated_questions"]
        );
    }
    println!("largest error of a probability: {worst}");
    assert!(worst <= 1e-3, "{worst}");
}

#[test]
fn a_request_built_in_rust_is_system_one_json_and_gets_typed_answers() {
    let request = DecisionRequest::new(json!({"order": 7}))
        .ask("team", Question::choice("Who?", ["shipping", "billing"]))
        .ask("late", Question::noul("Late?"))
        .ask("owed", Question::described_noul("Owed?", "yes", Value::Null))
        .ask("mood", Question::score("Mood?", ["calm", "cross"]));
    let written = json!({"state": {"order": 7}, "questions": {
        "team": {"type": "choice", "instructions": "Who?", "criteria": {"shipping": null, "billing": null}},
        "late": {"type": "noul", "instructions": "Late?"},
        "owed": {"type": "noul", "instructions": "Owed?", "criteria": {"true": "yes"}},
        "mood": {"type": "score", "instructions": "Mood?", "criteria": ["calm", "cross"]},
    }});
    assert_eq!(serde_json::to_string(&request).unwrap(), written.to_string());
    assert_eq!(DecisionRequest::try_from(written).unwrap(), request);

    let decisions = end(load(tiny_laya()).decide(request)).unwrap();
    let Some(Answer::Score { score, probabilities, .. }) = decisions.get("mood") else { panic!() };
    assert_eq!(*score, probabilities[1]);
    assert_eq!(keys(&json!(decisions)), ["model", "answers", "usage"]);
    assert_eq!(keys(&json!(decisions.usage)), ["input_tokens", "output_tokens"]);
}

#[test]
fn a_question_that_is_cut_is_reported_and_one_that_cannot_fit_is_refused() {
    let engine = load(tiny_laya());
    let long = "word ".repeat(300);
    let request = DecisionRequest::new("state")
        .ask("wordy", Question::noul(long.as_str()))
        .ask("plain", Question::noul("Late?"))
        .ask("detailed", Question::score("Mood?", ["calm", &long]));
    assert_eq!(
        end(engine.decide(request)).unwrap().usage.shortened_questions,
        ["wordy", "detailed"]
    );

    let crowded = Question::choice("Which?", (0..255).map(|label| format!("kind {label}")));
    assert_invalid(
        engine.decide(DecisionRequest::new("s").ask("q", crowded)),
        "questions.q.criteria",
    );
    let twice =
        DecisionRequest::new("s").ask("q", Question::noul("A?")).ask("q", Question::noul("B?"));
    assert_invalid(engine.decide(twice), "questions");
}

#[test]
fn a_mistake_in_a_request_is_refused_with_its_path() {
    let check =
        |request: Value| DecisionRequest::try_from(request).and_then(|read| read.validate());
    let asking = |question: Value| json!({"state": "s", "questions": {"q": question}});
    let of = |kind, criteria: Value| {
        asking(json!({"type": kind, "instructions": "?", "criteria": criteria}))
    };
    let with = |key: &str, value: Value| {
        let mut request = of("noul", Value::Null);
        request[key] = value;
        request
    };
    let deep = (0..101).fold(json!(1), |inner, _| json!([inner]));
    for (request, path) in [
        (json!([]), "request"),
        (with("state", Value::Null), "state"),
        (with("state", deep), "state"),
        (with("questions", json!({})), "questions"),
        (with("questions", json!([])), "questions"),
        (with("stream", true.into()), "stream"),
        (asking("?".into()), "questions.q"),
        (asking(json!({"type": "noul"})), "questions.q.instructions"),
        (asking(json!({"type": "noul", "instructions": " "})), "questions.q.instructions"),
        (asking(json!({"type": "noul", "instructions": "?", "labels": {}})), "questions.q.labels"),
        (of("bool", Value::Null), "questions.q.type"),
        (of("choice", Value::Null), "questions.q.criteria"),
        (of("choice", json!({})), "questions.q.criteria"),
        (of("choice", json!(["a", "a"])), "questions.q.criteria"),
        (of("choice", json!([{}])), "questions.q.criteria"),
        (of("score", json!({"0": "low"})), "questions.q.criteria"),
        (of("score", json!(["low", null])), "questions.q.criteria"),
        (of("score", json!(vec!["level"; 256])), "questions.q.criteria"),
        (of("noul", json!({"yes": "it is"})), "questions.q.criteria.yes"),
    ] {
        match check(request) {
            Err(Error::InvalidInput { field, .. }) => assert_eq!(field, path),
            other => panic!("expected invalid {path}, got {other:?}"),
        }
    }
    assert_eq!(
        check(with("images", json!(["data:,"]))).unwrap_err().kind(),
        ErrorKind::Unsupported
    );
    assert_eq!(check(with("model", "any".into())), Ok(()));
}
