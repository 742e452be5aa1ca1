//! BERT and Laya checkpoints. Their results are compared with the references' in `lariat`'s tests.

use lariat_core::ErrorKind::{Model, Unsupported};
use lariat_core::{DecisionRequest, Quantization};
use lariat_fixtures::{recorded_results, tiny_bert, tiny_laya};
use lariat_llama::Header;
use serde::Deserialize;
use serde_json::json;

use crate::checkpoint::{Checkpoint, WEIGHTS, fixture};

const POOLING: &str = "1_Pooling/config.json";

fn bert() -> Checkpoint {
    Checkpoint::copy_of(&tiny_bert())
}

fn laya() -> Checkpoint {
    Checkpoint::copy_of(&tiny_laya())
}

fn bytes_of(checkpoint: &Checkpoint) -> Vec<u8> {
    std::fs::read(checkpoint.import(Quantization::F16).unwrap()).unwrap()
}

#[test]
fn decision_prompts_have_the_token_ids_of_the_laya_package() {
    #[derive(Deserialize)]
    struct Case {
        request: DecisionRequest,
        ids: Vec<Vec<i32>>,
    }
    let cases: Vec<Case> = serde_json::from_str(&recorded_results("laya")).unwrap();
    let requests: Vec<_> = cases.iter().map(|case| case.request.clone()).collect();
    let checkpoint = laya();
    let prompts =
        lariat_llama::decision_prompts(checkpoint.import(Quantization::F16).unwrap(), &requests);
    let prompts = prompts.unwrap();
    assert!(prompts.len() >= 24 && prompts.len() == cases.len());
    for (number, (ids, case)) in prompts.iter().zip(&cases).enumerate() {
        assert_eq!(*ids, case.ids, "request {number}");
    }
}

#[test]
fn encoders_default_to_f16_and_decoders_do_not() {
    let defaults = [tiny_bert(), tiny_laya(), fixture("llama2")];
    let defaults = defaults.map(|dir| lariat_import::default_quantization(&dir).unwrap());
    assert_eq!(defaults, [Quantization::F16, Quantization::F16, Quantization::Q8_0]);
}

#[test]
fn pooling_follows_either_spelling_and_is_the_mean_without_one() {
    let checkpoint = bert();
    let pooling = || {
        let header = Header::read(&checkpoint.import(Quantization::Q8_0).unwrap()).unwrap();
        header.number("bert.pooling_type").unwrap()
    };
    assert_eq!(pooling(), 2.0);
    checkpoint.write(POOLING, r#"{"pooling_mode": "lasttoken"}"#);
    assert_eq!(pooling(), 3.0);
    checkpoint.remove("modules.json");
    assert_eq!(pooling(), 1.0);
}

#[test]
fn files_saved_on_windows_or_by_older_transformers_give_the_same_model() {
    let checkpoint = bert();
    for file in ["vocab.txt", "modules.json", POOLING] {
        let text = String::from_utf8(checkpoint.read(file)).unwrap();
        checkpoint.write(file, format!("\u{FEFF}{}", text.replace('\n', "\r\n")));
    }
    assert!(bytes_of(&checkpoint) == bytes_of(&bert()));

    let checkpoint = laya();
    checkpoint.edit("encoder/config.json", |config| {
        config["global_rope_theta"] =
            config["rope_parameters"]["full_attention"]["rope_theta"].take();
        config["local_rope_theta"] =
            config["rope_parameters"]["sliding_attention"]["rope_theta"].take();
        config["rope_parameters"].take();
        config["layer_types"].take();
    });
    assert!(bytes_of(&checkpoint) == bytes_of(&laya()));
}

#[test]
fn what_would_change_the_result_is_refused_by_name() {
    let [bert, laya]: [fn() -> Checkpoint; 2] = [bert, laya];
    let encoder = "encoder/config.json";
    for (checkpoint, file, path, value, word) in [
        (bert, "config.json", "hidden_act", json!("relu"), "hidden_act"),
        (bert, "config.json", "position_embedding_type", json!("relative_key"), "relative_key"),
        (bert, "config.json", "auto_map", json!({"AutoModel": "own.Bert"}), "auto_map"),
        (
            bert,
            "config.json",
            "architectures/0",
            json!("BertForSequenceClassification"),
            "2 labels",
        ),
        (bert, POOLING, "pooling_mode_mean_tokens", json!(true), "pooling_mode_mean_tokens"),
        (bert, POOLING, "pooling_mode", json!("max"), "max"),
        (bert, "modules.json", "1/type", json!("sentence_transformers.models.Dense"), "Dense"),
        (bert, "tokenizer_config.json", "tokenize_chinese_chars", json!(false), "chinese"),
        (laya, "rl_agent_config.json", "option_layout", json!("parallel"), "option_layout"),
        (laya, encoder, "num_attention_heads", json!(2), "num_attention_heads"),
        (laya, encoder, "norm_eps", json!(1e-6), "norm_eps"),
        (laya, encoder, "layer_types/1", json!("full_attention"), "layer_types"),
        (laya, "tokenizer/tokenizer.json", "added_tokens/0/lstrip", json!(true), "lstrip"),
    ] {
        let checkpoint = checkpoint();
        checkpoint.set(file, path, value);
        checkpoint.assert_check_fails(Unsupported, &[word]);
    }

    let checkpoint = bert();
    let prompted = json!({"prompts": {"query": "query: "}, "default_prompt_name": "query"});
    checkpoint.write("config_sentence_transformers.json", prompted.to_string());
    checkpoint.assert_check_fails(Unsupported, &["default_prompt_name"]);
}

#[test]
fn a_checkpoint_that_contradicts_its_settings_is_damaged() {
    let checkpoint = laya();
    checkpoint.set("rl_agent_config.json", "head_layers", json!(3));
    checkpoint.assert_fails(Model, &[WEIGHTS, "head.layers.2", "missing"]);
    checkpoint.set("rl_agent_config.json", "temperature", json!([1.0]));
    checkpoint.assert_check_fails(Model, &["rl_agent_config.json", "temperature"]);
}
