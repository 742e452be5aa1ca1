//! What clients send by habit, and the routes that they expect.

use lariat_fixtures::{MS_MARCO, tiny_bert};
use serde_json::{Map, Value, json};

use super::recipes::{hello, thinker};
use super::rig::{CHAT, Rig, chat, with};

#[test]
fn fields_with_no_effect_are_listed_and_leave_the_prompt_as_it_was() {
    let rig = Rig::of(thinker());
    let plain = json!({ "model": "parrot", "messages": [
        { "role": "user", "content": "hi" },
        { "role": "assistant", "content": "Four.", "reasoning_content": "Hm." },
        { "role": "user", "content": "hi" },
    ] });
    let answer = rig.post(CHAT, &plain);
    assert_eq!(answer.ignored(), [""; 0]);
    let expected = answer.ok()["usage"]["prompt_tokens"].as_u64().unwrap();

    let parts = json!([{ "type": "thinking", "thinking": "Hm.", "signature": "x" }, { "type": "text", "text": "Four.", "index": 1 }]);
    let habitual = json!({
        "model": "gpt-4o", "user": "ann", "top_k": -1, "min_p": -1, "top_p": -1, "repetition_penalty": 0,
        "repeat_last_n": -1, "mirostat": 0, "mirostat_tau": 5, "typical_p": 1, "n_probs": 0, "verbosity": "low",
        "messages": [
            { "role": "user", "name": "Ann", "content": [{ "type": "text", "text": "hi", "cache_control": { "type": "ephemeral" } }] },
            { "role": "assistant", "name": "Bot", "content": parts, "annotations": [], "audio": null, "provider_specific_fields": { "a": 1 } },
            { "role": "user", "name": "Ann", "content": "hi" },
        ],
    });
    for stream in [false, true] {
        let answer = rig.post(CHAT, &with(habitual.clone(), json!({ "stream": stream })));
        let listed = "messages[].content[].cache_control messages[].content[].index messages[].content[].signature \
                      messages[].name messages[].provider_specific_fields mirostat_tau model user verbosity";
        assert_eq!(answer.ignored().join(" "), listed, "{}", answer.text());
    }
    assert_eq!(
        rig.post(CHAT, &habitual).ok()["usage"]["prompt_tokens_details"]["cached_tokens"],
        expected - 1
    );
}

#[test]
fn a_clients_names_cannot_break_or_swell_the_header() {
    let rig = Rig::of(hello());
    let replay = |extras: Map<String, Value>| {
        let reply = with(json!({ "role": "assistant", "content": "a" }), extras.into());
        rig.post(CHAT, &json!({ "messages": [reply, { "role": "user", "content": "hi" }] }))
    };
    let odd = replay(Map::from_iter([("a\r\nSet-Cookie: é, b".into(), json!(1))]));
    assert_eq!(odd.ignored(), ["messages[].a??Set-Cookie:????b"]);
    let many =
        replay((0..5000).map(|index| (format!("{index}{}", "x".repeat(200)), json!(1))).collect());
    assert!(
        many.status == 200
            && many.ignored().contains(&"...")
            && many.headers["x-lariat-ignored"].len() < 3500
    );
}

#[test]
fn routes_answer_without_their_version_and_tokens_go_round() {
    let rig = Rig::of(hello());
    assert_eq!(rig.get("/models").ok()["data"][0]["id"], "parrot");
    for path in ["/chat/completions", "/messages", "/messages/count_tokens"] {
        rig.post(path, &chat(json!({}))).ok();
    }
    rig.post("/responses", &json!({ "input": "hi" })).ok();

    let tokens = rig.post("/tokenize", &json!({ "content": "hé<s>", "add_special": false })).ok();
    assert_eq!(tokens, json!({ "tokens": [104, 195, 169, 256], "count": 4 }));
    assert_eq!(rig.post("/v1/tokenize", &json!({ "prompt": "hé<s>" })).ok(), tokens);
    assert_eq!(
        rig.post("/detokenize", &json!({ "tokens": tokens["tokens"] })).ok()["content"],
        "hé<s>"
    );
    rig.post("/tokenize", &json!({ "content": "a", "with_pieces": true })).refuses("with_pieces");
    rig.post("/detokenize", &json!({ "tokens": [999_999] })).refuses("tokens");
    rig.post("/detokenize", &json!({ "tokens": [-1] })).refuses("tokens");
}

#[test]
fn version_2_scores_from_0_to_1_and_cuts_long_documents() {
    let rig = Rig::of_model(MS_MARCO);
    let documents = [
        "Bananas are yellow.",
        "Bananas are yellow. Paris is the capital of France.",
        &"long ".repeat(700),
    ];
    let request = json!({ "query": "What is the capital of France?", "documents": documents });
    rig.post("/v1/rerank", &request).refuses("documents[2]");
    let logits = rig.post("/v1/rerank", &with(request.clone(), json!({ "truncate": true }))).ok();
    let scores =
        rig.post("/v2/rerank", &with(request.clone(), json!({ "max_tokens_per_doc": 4000 }))).ok();
    let score =
        |all: &Value, rank: usize| all["results"][rank]["relevance_score"].as_f64().unwrap();
    for rank in 0..3 {
        assert!((score(&scores, rank) - 1.0 / (1.0 + (-score(&logits, rank)).exp())).abs() < 1e-6);
    }
    assert!(
        scores["results"][0]["index"] == 1 && score(&scores, 0) > 0.9 && score(&scores, 1) < 0.1
    );

    let cut = rig.post("/v2/rerank", &with(request, json!({ "max_tokens_per_doc": 4 }))).ok();
    let truncated = cut["results"].as_array().unwrap().iter().filter(|it| it["truncated"] == true);
    assert!(score(&cut, 0) < 0.1 && truncated.count() == 2, "{cut}");
}

#[test]
fn token_ids_are_refused_with_langchains_setting_and_cutting_can_be_the_default() {
    let rig = Rig::with([], |config| {
        config.models.push(("model".into(), lariat::ModelConfig::from(tiny_bert()).threads(1)));
        config.truncate = true;
    });
    for ids in [json!([1, 2]), json!([[1, 2]])] {
        let message =
            rig.post("/v1/embeddings", &json!({ "input": ids })).fails(400, "invalid_value");
        assert!(message.contains("check_embedding_ctx_length=False"));
    }
    let long = json!({ "input": "long ".repeat(700) });
    assert_eq!(rig.post("/v1/embeddings", &long).ok()["data"][0]["truncated"], true);
    rig.post("/v1/embeddings", &with(long, json!({ "truncate": false }))).refuses("input[0]");
}
