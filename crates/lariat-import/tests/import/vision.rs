//! SmolVLM, which imports as a model and a projector.

use std::path::PathBuf;

use lariat_core::{ErrorKind, Monitor, Quantization, Result};
use serde_json::{Value, json};

use crate::checkpoint::{Checkpoint, assert_error, fixture};
use crate::gguf::Gguf;
use crate::recorded::Recorded;

fn import_projector(checkpoint: &Checkpoint, quantization: Quantization) -> Result<PathBuf> {
    let monitor = Monitor { cancel: &Default::default(), report: &|_| {} };
    let out = checkpoint.path("projector.gguf");
    lariat_import::import_projector(checkpoint.dir(), &out, quantization, monitor).map(|()| out)
}

fn projector_bytes(checkpoint: &Checkpoint, quantization: Quantization) -> Vec<u8> {
    std::fs::read(import_projector(checkpoint, quantization).unwrap()).unwrap()
}

#[test]
fn both_files_match_the_converter() {
    let checkpoint = Checkpoint::copy("smolvlm");
    for quantization in [Quantization::F16, Quantization::Q8_0] {
        for (path, name) in [
            (checkpoint.import(quantization), "smolvlm.json"),
            (import_projector(&checkpoint, quantization), "smolvlm-projector.json"),
        ] {
            let (imported, recorded) = (Gguf::read(&path.unwrap()), Recorded::read(&fixture(name)));
            assert_eq!(imported.tensors, recorded.tensors[&quantization.to_string()], "{name}");
            if quantization == Quantization::Q8_0 {
                assert_eq!(recorded.differing_keys(&imported), [""; 0], "{name}");
            }
        }
    }
}

#[test]
fn only_a_vision_model_has_a_projector() {
    let has = |name| lariat_import::has_projector(Checkpoint::copy(name).dir());
    assert_eq!((has("smolvlm"), has("smollm")), (Ok(true), Ok(false)));
}

#[test]
fn a_projector_keeps_at_least_eight_bits() {
    let bytes = |quantization| projector_bytes(&Checkpoint::copy("smolvlm"), quantization);
    assert!(bytes(Quantization::Q4_K_M) == bytes(Quantization::Q8_0));
}

#[test]
fn smolvlm2s_name_and_a_nested_image_processor_give_the_same_projector() {
    let checkpoint = Checkpoint::copy("smolvlm");
    let before = projector_bytes(&checkpoint, Quantization::F16);
    let processor: Value =
        serde_json::from_slice(&checkpoint.read("preprocessor_config.json")).unwrap();
    checkpoint.write("processor_config.json", json!({ "image_processor": processor }).to_string());
    checkpoint.remove("preprocessor_config.json");
    checkpoint.set("config.json", "architectures/0", "SmolVLMForConditionalGeneration".into());
    checkpoint.set("config.json", "scale_factor", Value::Null);
    assert!(projector_bytes(&checkpoint, Quantization::F16) == before);
}

#[test]
fn settings_that_llama_cpp_would_not_honour_are_refused_before_the_weights() {
    use ErrorKind::{Model, Unsupported};
    for (file, path, value, kind) in [
        ("config.json", "vision_config/hidden_act", json!("relu"), Unsupported),
        ("config.json", "text_config/model_type", json!("gemma"), Unsupported),
        ("config.json", "vision_config/num_attention_heads", json!(5), Model),
        ("config.json", "scale_factor", json!(3), Model),
        ("config.json", "vision_config", Value::Null, Model),
        ("preprocessor_config.json", "do_image_splitting", json!(false), Unsupported),
        ("preprocessor_config.json", "image_std", json!([1, 0, 1]), Model),
    ] {
        let checkpoint = Checkpoint::copy("smolvlm");
        checkpoint.set(file, path, value);
        checkpoint.assert_check_fails(kind, &[file, path.rsplit('/').next().unwrap()]);
    }
}

#[test]
fn a_tensor_that_neither_file_has_a_place_for_is_refused() {
    let renamed = |name: &str| {
        let checkpoint = Checkpoint::copy("smolvlm");
        checkpoint.edit_header(|header| {
            let entry = header.remove("model.vision_model.post_layernorm.bias").unwrap();
            header.insert(name.into(), entry);
        });
        checkpoint
    };
    renamed("model.audio.bias").assert_fails(ErrorKind::Unsupported, &["model.audio.bias"]);
    let refusal = import_projector(&renamed("model.vision_model.head"), Quantization::F16);
    assert_error(refusal.unwrap_err(), ErrorKind::Unsupported, &["vision_model.head"]);
}
