//! Sound checkpoints that would not behave as the original does are refused by name.

use lariat_core::ErrorKind::Unsupported;
use serde_json::json;

use crate::checkpoint::{Checkpoint, WEIGHTS};

#[test]
fn configs_with_other_maths() {
    let llama3_rope =
        json!({"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4});
    for (fixture, path, value, named) in [
        ("llama2", "architectures/0", json!("GemmaForCausalLM"), "GemmaForCausalLM"),
        ("llama2", "quantization_config", json!({"quant_method": "awq"}), "awq"),
        ("llama2", "quantization", json!({"bits": 4}), "quantized"),
        ("llama2", "auto_map", json!({"AutoModelForCausalLM": "code.Model"}), "auto_map"),
        ("llama2", "hidden_act", json!("gelu"), "gelu"),
        ("llama2", "partial_rotary_factor", json!(0.5), "partial_rotary_factor"),
        ("llama2", "rope_interleaved", json!(true), "rope_interleaved"),
        ("llama2", "is_causal", json!(false), "is_causal"),
        ("llama2", "rope_scaling/type", json!("longrope"), "longrope"),
        ("llama2", "eos_token_id", json!([10, 11, 12]), "eos_token_id"),
        ("qwen2", "rope_scaling/attention_factor", json!(1.5), "attention_factor"),
        ("qwen2", "rope_scaling/beta_fast", json!(16), "beta_fast"),
        ("qwen2", "rope_scaling", llama3_rope, "llama3"),
        ("qwen2", "use_sliding_window", json!(true), "use_sliding_window"),
        ("qwen2", "dual_chunk_attention_config", json!({"chunk_size": 8}), "dual_chunk"),
        ("qwen2", "head_dim", json!(16), "head_dim"),
        ("qwen3", "layer_types/1", json!("sliding_attention"), "layer_types"),
        ("qwen3", "attention_bias", json!(true), "attention_bias"),
    ] {
        let checkpoint = Checkpoint::copy(fixture);
        checkpoint.set("config.json", path, value);
        checkpoint.assert_check_fails(Unsupported, &[named]);
    }
}

#[test]
fn tokenizers_with_other_rules() {
    for (fixture, path, value, named) in [
        ("smollm", "model", json!({"type": "Unigram", "vocab": [["a", -1.0]]}), "Unigram"),
        ("smollm", "model/dropout", json!(0.1), "dropout"),
        ("smollm", "model/end_of_word_suffix", json!("</w>"), "end_of_word_suffix"),
        ("smollm", "model/merges/0", json!(["a b", "c"]), "a b c"),
        ("smollm", "normalizer", json!({"type": "NFKC"}), "NFKC"),
        ("smollm", "pre_tokenizer/pretokenizers/1/add_prefix_space", json!(true), "prefix_space"),
        ("smollm", "added_tokens/0/rstrip", json!(true), "rstrip"),
        ("smollm", "added_tokens/0/content", json!("a\0b"), r"a\0b"),
        ("smollm", "post_processor", json!({"type": "BertProcessing"}), "BertProcessing"),
        ("qwen2", "pre_tokenizer/pretokenizers/0/pattern/Regex", json!("[a-z]+"), "[a-z]+"),
        ("qwen2", "model/ignore_merges", json!(true), "ignore_merges"),
        ("llama2", "added_tokens/2/normalized", json!(true), "normalized"),
        ("llama2", "model/merges/1", json!(["▁", "▁"]), "no merge"),
        ("llama2", "post_processor/special_tokens/<s>/ids", json!([7]), "post-processor"),
        ("mistral", "pre_tokenizer/prepend_scheme", json!("always"), "always"),
        ("mistral", "pre_tokenizer/split", json!(true), "split"),
    ] {
        let checkpoint = Checkpoint::copy(fixture);
        checkpoint.set("tokenizer.json", path, value);
        checkpoint.assert_check_fails(Unsupported, &[named]);
    }
}

#[test]
fn pieces_that_llama_cpp_cannot_spell_or_would_cut() {
    for (replacement, named) in [(None, "<0xF5>"), (Some("a\nb"), "line break")] {
        let checkpoint = Checkpoint::copy("mistral");
        checkpoint.set("config.json", "vocab_size", json!(901));
        checkpoint.edit("tokenizer.json", |file| {
            let vocab = file["model"]["vocab"].as_object_mut().unwrap();
            match replacement {
                Some(text) => vocab.insert(text.into(), json!(900)),
                None => vocab.remove("<0xF5>"),
            };
        });
        checkpoint.assert_check_fails(Unsupported, &[named]);
    }
}

#[test]
fn unknown_tensors() {
    let checkpoint = Checkpoint::copy("llama2");
    checkpoint.edit_header(|header| {
        let entry = header.remove("model.layers.0.self_attn.q_proj.weight").unwrap();
        header.insert("model.layers.0.self_attn.qkv_proj.weight".into(), entry);
    });
    checkpoint.assert_fails(Unsupported, &["qkv_proj"]);
}

#[test]
fn integer_tensors() {
    let checkpoint = Checkpoint::copy("llama2");
    checkpoint.edit_header(|header| header["lm_head.weight"]["dtype"] = json!("I16"));
    checkpoint.assert_fails(Unsupported, &["lm_head.weight", "I16"]);
}

#[test]
fn other_file_formats() {
    for (ours, other) in [(WEIGHTS, "pytorch_model.bin"), ("tokenizer.json", "tokenizer.model")] {
        let checkpoint = Checkpoint::copy("llama2");
        checkpoint.remove(ours);
        checkpoint.write(other, "");
        checkpoint.assert_fails(Unsupported, &[other]);
    }
}
