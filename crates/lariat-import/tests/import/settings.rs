//! The different ways in which checkpoints, and their users' editors, say the same thing.

use std::fs;

use lariat_core::Quantization;
use serde_json::json;

use crate::checkpoint::{Checkpoint, WEIGHTS};
use crate::native::Model;

fn bytes(checkpoint: &Checkpoint) -> Vec<u8> {
    fs::read(checkpoint.import(Quantization::Q8_0).unwrap()).unwrap()
}

fn model(checkpoint: &Checkpoint) -> Model {
    Model::load(&checkpoint.import(Quantization::Q8_0).unwrap())
}

#[test]
fn files_saved_on_windows_give_the_same_model() {
    let utf8: fn(&str) -> Vec<u8> = |text| text.into();
    let utf16: fn(&str) -> Vec<u8> =
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (name, encode) in [("llama3", utf8), ("qwen2", utf8), ("qwen3", utf8), ("qwen2", utf16)] {
        let checkpoint = Checkpoint::copy(name);
        for entry in fs::read_dir(checkpoint.dir()).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension != "safetensors") {
                let text = fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
                fs::write(path, encode(&format!("\u{feff}{text}"))).unwrap();
            }
        }
        assert!(bytes(&checkpoint) == bytes(&Checkpoint::copy(name)), "{name}");
    }
}

#[test]
fn older_layouts_give_the_same_model() {
    let checkpoint = Checkpoint::copy("llama2");
    let expected = bytes(&checkpoint);
    checkpoint.edit("tokenizer.json", |file| {
        for merge in file["model"]["merges"].as_array_mut().unwrap() {
            *merge =
                format!("{} {}", merge[0].as_str().unwrap(), merge[1].as_str().unwrap()).into();
        }
    });
    checkpoint.edit("tokenizer_config.json", |settings| {
        let eos = settings.as_object_mut().unwrap().remove("eos_token");
        checkpoint.write("special_tokens_map.json", json!({"eos_token": eos}).to_string());
    });
    checkpoint.set("config.json", "pad_token_id", json!(-1));
    checkpoint.edit_header(|header| {
        let table = json!({"dtype": "F32", "shape": [0], "data_offsets": [0, 0]});
        header.insert("model.layers.0.self_attn.rotary_emb.inv_freq".into(), table);
    });
    assert!(bytes(&checkpoint) == expected);
}

#[test]
fn check_needs_no_weights() {
    let checkpoint = Checkpoint::copy("qwen3");
    checkpoint.remove(WEIGHTS);
    assert_eq!(lariat_import::check(checkpoint.dir()), Ok(()));
}

#[test]
fn a_template_file_wins_over_the_settings() {
    let checkpoint = Checkpoint::copy("llama3");
    checkpoint.write("chat_template.json", json!({"chat_template": "oldest"}).to_string());
    assert_ne!(checkpoint.imported().metadata["tokenizer.chat_template"], "oldest");
    checkpoint.write("chat_template.jinja", "newest");
    fs::create_dir(checkpoint.path("additional_chat_templates")).unwrap();
    checkpoint.write("additional_chat_templates/tool_use.jinja", "tools");
    let metadata = checkpoint.imported().metadata;
    assert_eq!(metadata["tokenizer.chat_template"], "newest");
    assert_eq!(metadata["tokenizer.chat_template.tool_use"], "tools");
}

#[test]
fn every_listed_end_token_ends_generation() {
    let checkpoint = Checkpoint::copy("llama3");
    checkpoint.set("config.json", "eos_token_id", json!(77));
    let model = model(&checkpoint);
    let ends: Vec<i32> = (0..904).filter(|&id| model.ends_generation(id)).collect();
    assert_eq!(ends, [77, 901, 902, 903]);
}

#[test]
fn settings_decide_on_bos_and_eos() {
    let checkpoint = Checkpoint::copy("llama2");
    checkpoint.set("tokenizer_config.json", "add_bos_token", json!(false));
    checkpoint.set("tokenizer_config.json", "add_eos_token", json!(true));
    assert_eq!(model(&checkpoint).tokenize(""), [2]);
}

#[test]
fn tokens_listed_only_in_the_settings_are_added() {
    let checkpoint = Checkpoint::copy("qwen2");
    let listed = json!({"910": {"content": "<tool>", "special": false}});
    checkpoint.set("tokenizer_config.json", "added_tokens_decoder", listed);
    assert_eq!(model(&checkpoint).tokenize("<tool>"), [910]);
}

#[test]
fn a_sliding_window_bounds_the_context() {
    let checkpoint = Checkpoint::copy("mistral");
    checkpoint.set("config.json", "sliding_window", json!(128));
    assert_eq!(checkpoint.imported().metadata["llama.context_length"], 128);
}

#[test]
fn scaling_added_to_a_new_config_keeps_its_base() {
    let checkpoint = Checkpoint::copy("qwen3");
    checkpoint.set("config.json", "rope_scaling", json!({"rope_type": "yarn", "factor": 4}));
    let metadata = checkpoint.imported().metadata;
    assert_eq!(metadata["qwen3.rope.scaling.type"], "yarn");
    assert_eq!(metadata["qwen3.rope.freq_base"], 1e6);
}
