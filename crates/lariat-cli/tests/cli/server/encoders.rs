//! Embeddings, reranking and decisions.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use lariat_fixtures::{MS_MARCO, tiny_bert, tiny_laya};
use serde_json::json;

use super::rig::Rig;

const EMBEDDINGS: &str = "/v1/embeddings";

#[test]
fn floats_and_base64_are_the_same_vectors() {
    let rig = Rig::of_model(tiny_bert());
    let embed = |format| {
        let reply = rig.post(
            EMBEDDINGS,
            &json!({ "input": ["one", "two"], "dimensions": 8, "encoding_format": format }),
        );
        reply.ok()["data"][1]["embedding"].take()
    };
    let floats: Vec<f32> = serde_json::from_value(embed("float")).unwrap();
    let packed = BASE64_STANDARD.decode(embed("base64").as_str().unwrap()).unwrap();
    assert_eq!(floats.len(), 8);
    assert!(floats.into_iter().flat_map(f32::to_le_bytes).eq(packed));
}

#[test]
fn a_text_that_is_too_long_is_named_or_reported_as_cut() {
    let rig = Rig::of_model(tiny_bert());
    let input = json!(["short", "long ".repeat(700)]);
    rig.post(EMBEDDINGS, &json!({ "input": input })).refuses("input[1]");
    let cut = rig.post(EMBEDDINGS, &json!({ "input": input, "truncate": true })).ok();
    assert_eq!(
        (&cut["data"][0]["truncated"], &cut["data"][1]["truncated"]),
        (&json!(null), &json!(true))
    );

    rig.post(EMBEDDINGS, &json!({ "input": [] })).refuses("input");
    rig.post(EMBEDDINGS, &json!({ "input": [[1, 2]] })).refuses("input");
    rig.post(EMBEDDINGS, &json!({ "input": "a", "dimensions": 9999 })).refuses("dimensions");
    rig.post(EMBEDDINGS, &json!({ "input": "a", "encoding_format": "int8" }))
        .refuses("encoding_format");
}

#[test]
fn documents_come_back_best_first() {
    let rig = Rig::of_model(MS_MARCO);
    let paris = json!({ "text": "Paris is the capital of France." });
    let documents = json!(["Bread needs yeast.", paris, "Lyon is in France."]);
    let mut request = json!({ "query": "What is France's capital?", "documents": documents, "top_n": 2, "return_documents": true });
    let results = rig.post("/v1/rerank", &request).ok()["results"].take();
    assert_eq!(
        (&results[0]["index"], &results[0]["document"], &results[2]),
        (&json!(1), &paris, &json!(null))
    );
    assert!(results[0]["relevance_score"].as_f64() > results[1]["relevance_score"].as_f64());

    request["documents"] = json!([{ "text": "a", "image": "data:," }]);
    rig.post("/v1/rerank", &request).refuses("documents");
}

#[test]
fn decisions_have_the_system_one_shape() {
    let rig = Rig::of_model(tiny_laya());
    let route = json!({ "type": "choice", "instructions": "Who?", "criteria": { "sales": null, "billing": null } });
    let mut request = json!({ "model": "jev", "user": "ann", "state": { "text": "Charged twice." }, "questions": { "route": route } });
    let reply = rig.post("/v1/systemone", &request).ok();
    let odds = reply["answers"]["route"]["probabilities"].as_object().unwrap();
    assert_eq!(odds.keys().collect::<Vec<_>>(), ["sales", "billing"]);
    assert!((odds.values().filter_map(|odds| odds.as_f64()).sum::<f64>() - 1.0).abs() < 1e-3);
    assert_eq!(reply["model"], "model");

    request["questions"]["route"]["type"] = "essay".into();
    rig.post("/v1/systemone", &request).refuses("questions.route.type");
    request["files"] = json!(["data:image/png;base64,AAAA"]);
    rig.post("/v1/systemone", &request).refuses("files");
}
