//! Which model a request gets.

use lariat::{Feature, ModelConfig, Storage};
use lariat_fixtures::{ASR, MS_MARCO, SMOLLM2, TTS, tiny_bert, tiny_laya};
use serde_json::json;

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat};

#[test]
fn an_unknown_name_selects_the_only_model_for_the_job_and_loads_no_other() {
    let rig = Rig::with([("talker", hello())], |config| {
        config.models.push(("embedder".into(), ModelConfig::from(tiny_bert()).threads(1)));
        config.models.push(("ranker".into(), ModelConfig::from(MS_MARCO).threads(1)));
    });
    let answer = rig.post(CHAT, &chat(json!({ "model": "gpt-4o" })));
    assert_eq!((&answer.ok()["model"], answer.ignored()), (&json!("talker"), vec!["model"]));
    assert_eq!(rig.post("/tokenize", &json!({ "content": "a" })).ok()["tokens"], json!([97]));
    let listed = rig.get("/v1/models").ok();
    assert_eq!(listed["data"][1]["likely_capabilities"], json!(["embed", "tokenize"]));
    assert!(listed["data"][1]["status"] == "unloaded" && listed["data"][2]["status"] == "unloaded");

    assert_eq!(
        rig.post("/v1/embeddings", &json!({ "model": "ada", "input": "a" })).ok()["model"],
        "embedder"
    );
    assert_eq!(
        rig.post("/v2/rerank", &json!({ "query": "a", "documents": ["b"] })).ok()["model"],
        "ranker"
    );
    let none = rig.post("/v1/audio/speech", &json!({ "model": "tts-1", "input": "a" }));
    assert!(none.fails(404, "model_not_found").contains("none is for text to speech"));
    rig.post(CHAT, &chat(json!({ "model": "embedder" }))).refuses("model");
}

#[test]
fn a_recogniser_is_no_second_chat_model_and_a_default_settles_a_tie() {
    let rig = Rig::with([("talker", hello())], |config| {
        config.models.push(("ears".into(), ASR.config().threads(1)))
    });
    assert_eq!(rig.post(CHAT, &chat(json!({ "model": "gpt-4o" }))).ok()["model"], "talker");

    let two = |default: Option<&str>| {
        Rig::with([("a", hello()), ("b", hello())], |config| {
            config.default_model = default.map(Into::into)
        })
    };
    let request = chat(json!({ "model": "gpt-4o" }));
    assert!(two(None).post(CHAT, &request).fails(404, "model_not_found").contains("several"));
    assert_eq!(two(Some("b")).post(CHAT, &request).ok()["model"], "b");
}

#[test]
fn what_the_files_suggest_is_what_a_load_finds() {
    use Feature::*;
    let parrot = hello().file();
    let mut models =
        vec![parrot.path.clone().into(), tiny_bert().into(), tiny_laya().into(), TTS.config()];
    models.extend([SMOLLM2, MS_MARCO, lariat_fixtures::SMOLVLM].map(ModelConfig::from));
    #[cfg(all(feature = "voice", feature = "whisper"))]
    models.extend([lariat_fixtures::PIPER, lariat_fixtures::WHISPER_BASE].map(ModelConfig::from));
    for model in models {
        let likely = Storage::new().likely_features(model.clone()).blocking().wait().unwrap();
        let engine = lariat::Engine::load(model.clone().threads(1)).blocking().wait().unwrap();
        for job in
            [Chat, Completion, Tokenize, ImageInput, Speak, Transcribe, Embed, Rerank, Decide]
        {
            assert_eq!(
                likely.contains(&job),
                engine.capabilities().supports(job),
                "{job} of {}",
                model.source
            );
        }
    }
}
