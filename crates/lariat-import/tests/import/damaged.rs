//! Damaged files are reported with their name and the cause, and never panic.

use lariat_core::ErrorKind::{Model, Unsupported};
use lariat_core::Quantization;
use serde_json::{Value, json};

use crate::checkpoint::{Checkpoint, WEIGHTS, assert_error, fixture, import};

const SHARD: &str = "model-00002-of-00003.safetensors";
const INDEX: &str = "model.safetensors.index.json";
const FILES: [&str; 5] = ["config.json", "tokenizer.json", "tokenizer_config.json", INDEX, SHARD];

#[test]
fn git_lfs_pointers() {
    for file in FILES {
        let checkpoint = Checkpoint::copy("llama3");
        checkpoint
            .write(file, "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
        checkpoint.assert_fails(Model, &[file, "Git LFS pointer"]);
    }
}

#[test]
fn cut_files() {
    for file in FILES {
        let checkpoint = Checkpoint::copy("llama3");
        let whole = checkpoint.read(file);
        for len in [0, 5, 100, whole.len() - 2] {
            checkpoint.write(file, &whole[..len]);
            checkpoint.assert_fails(Model, &[file, "cut short"]);
        }
    }
}

#[test]
fn missing_files() {
    for file in ["config.json", "tokenizer.json", SHARD] {
        let checkpoint = Checkpoint::copy("llama3");
        checkpoint.remove(file);
        checkpoint.assert_fails(Model, &[file]);
    }
}

#[test]
fn a_web_page_in_place_of_weights() {
    let checkpoint = Checkpoint::copy("llama2");
    checkpoint.write(WEIGHTS, "<!doctype html><title>Sign in</title>");
    checkpoint.assert_fails(Model, &[WEIGHTS, "not a safetensors file"]);
}

#[test]
fn shards_outside_the_folder_or_repeated() {
    let checkpoint = Checkpoint::copy("llama3");
    checkpoint.set(INDEX, "weight_map/extra", json!("../other.safetensors"));
    checkpoint.assert_fails(Model, &[INDEX, "../other.safetensors"]);
    checkpoint.write("copy.safetensors", checkpoint.read(SHARD));
    checkpoint.set(INDEX, "weight_map/extra", json!("copy.safetensors"));
    checkpoint.assert_fails(Model, &[SHARD, "also in"]);
}

#[test]
fn files_that_disagree() {
    let config = "config.json";
    let renamed = json!({"900": {"content": "<other>"}});
    for (file, path, value, words) in [
        (config, "intermediate_size", json!(96), [WEIGHTS, "[96, 32]"]),
        (config, "num_hidden_layers", json!(3), [WEIGHTS, "model.layers.2."]),
        (config, "tie_word_embeddings", json!(false), [WEIGHTS, "lm_head.weight"]),
        (config, "num_key_value_heads", json!(3), [config, "num_key_value_heads"]),
        (config, "rope_theta", json!(null), [config, "rope_theta"]),
        ("tokenizer_config.json", "chat_template", json!([]), ["chat_template", "default"]),
        (config, "eos_token_id", json!(5000), [config, "5000"]),
        (config, "vocab_size", json!(901), ["tokenizer.json", "vocab_size"]),
        ("tokenizer.json", "added_tokens/0/id", json!(5), ["tokenizer.json", "share the id 5"]),
        ("tokenizer.json", "added_tokens/0/content", json!("a"), ["tokenizer.json", "two ids"]),
        ("tokenizer_config.json", "eos_token", json!("<end>"), ["tokenizer_config.json", "<end>"]),
        ("tokenizer_config.json", "added_tokens_decoder", renamed, ["config.json", "<other>"]),
    ] {
        let checkpoint = Checkpoint::copy("smollm");
        checkpoint.set(file, path, value);
        checkpoint.assert_fails(Model, &words);
    }
}

#[test]
fn weights_that_cannot_be_stored() {
    for (weight, kind, cause) in
        [(f32::NAN, Model, "NaN"), (f32::INFINITY, Model, "inf"), (1e9, Unsupported, "65504")]
    {
        let checkpoint = Checkpoint::copy("smollm");
        let mut file = checkpoint.read(WEIGHTS);
        let data_start = 8 + u64::from_le_bytes(file[..8].try_into().unwrap()) as usize;
        file[data_start..][..4].copy_from_slice(&weight.to_le_bytes());
        checkpoint.write(WEIGHTS, file);
        checkpoint.assert_fails(kind, &["model.embed_tokens.weight", cause]);
    }
}

#[test]
fn an_output_that_cannot_be_written() {
    let out = Checkpoint::copy("llama2").path("absent/out.gguf");
    let error = import(&fixture("llama2"), &out, Quantization::Q8_0).unwrap_err();
    assert_error(error, Model, &["cannot write", "out.gguf"]);
}

#[test]
fn odd_values_never_panic() {
    fn paths(value: &Value, prefix: &str) -> Vec<String> {
        let children: Vec<(String, &Value)> = match value {
            Value::Object(map) => map.iter().take(24).map(|(k, v)| (k.clone(), v)).collect(),
            Value::Array(list) => list.iter().take(1).map(|v| ("0".to_owned(), v)).collect(),
            _ => Vec::new(),
        };
        let below = |(key, child): (String, &Value)| {
            let deeper =
                if key == "vocab" { Vec::new() } else { paths(child, &format!("{prefix}{key}/")) };
            deeper.into_iter().chain([format!("{prefix}{key}")])
        };
        children.into_iter().flat_map(below).collect()
    }
    let odd = json!([null, 0, 1, -1, 1e300, u32::MAX, "", [], {}]);
    for (fixture, file) in [
        ("llama3", "config.json"),
        ("llama3", "tokenizer_config.json"),
        ("llama3", "generation_config.json"),
        ("llama2", "tokenizer.json"),
    ] {
        let checkpoint = Checkpoint::copy(fixture);
        let sound = checkpoint.read(file);
        for path in paths(&serde_json::from_slice(&sound).unwrap(), "") {
            for value in odd.as_array().unwrap() {
                checkpoint.write(file, &sound);
                checkpoint.set(file, &path, value.clone());
                match checkpoint.import(Quantization::Q8_0) {
                    Ok(path) => drop(crate::native::Model::load(&path)),
                    Err(error) => assert!(matches!(error.kind(), Model | Unsupported), "{error}"),
                }
            }
        }
    }
}
