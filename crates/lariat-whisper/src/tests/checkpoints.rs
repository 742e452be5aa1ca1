//! Checkpoints as users have them: resaved, cut short, or with settings that cannot be honoured.

use std::collections::HashMap;
use std::fs;

use candle_core::{DType, Device, safetensors};
use lariat_core::{
    CancelToken, Error, ErrorKind, Feature, LoadSpec, ModelConfig, Monitor, TranscribeOptions,
};
use lariat_fixtures::Talk;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::support::*;

/// A folder with these files of whisper-tiny, saved as a Windows editor might.
fn resaved(names: &[&str], edit: impl Fn(&mut Value)) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    for name in names {
        fs::copy(folder().join(name), copy.path().join(name)).unwrap();
    }
    let mut config = crate::checkpoint::read_json(&folder().join("config.json")).unwrap();
    edit(&mut config);
    let text = format!("\u{FEFF}{config:#}").replace('\n', "\r\n");
    fs::write(copy.path().join("config.json"), text).unwrap();
    copy
}

#[test]
fn half_precision_shards_with_only_a_tokenizer_json_give_the_same_sentences() {
    let copy = resaved(&["tokenizer.json"], |_| ());
    let tensors = safetensors::load(folder().join("model.safetensors"), &Device::Cpu).unwrap();
    let mut index = HashMap::new();
    for (part, dtype) in [("encoder", DType::F16), ("decoder", DType::BF16)] {
        let own = tensors.iter().filter(|(name, _)| name.starts_with(&format!("model.{part}")));
        let own: HashMap<_, _> =
            own.map(|(name, tensor)| (name, tensor.to_dtype(dtype).unwrap())).collect();
        index.extend(own.keys().map(|&name| (name, format!("model-{part}.safetensors"))));
        safetensors::save(&own, copy.path().join(format!("model-{part}.safetensors"))).unwrap();
    }
    let index = json!({ "weight_map": index }).to_string();
    fs::write(copy.path().join("model.safetensors.index.json"), index).unwrap();

    // With no generation_config.json, no alignment heads are named.
    let (mut model, talk) = (load(copy.path()).unwrap(), Talk::new(3));
    let heard = hear(&mut *model, talk.pcm.clone(), &TranscribeOptions::new()).unwrap();
    assert!(talk.timing_error(&heard.segments).unwrap() < 1.0, "{heard:?}");
    let loaded = unwatched(|monitor| PROVIDER.load_checked(&spec(copy.path())?, monitor));
    assert!(loaded.unwrap().info.capabilities.supports(Feature::Translate));
}

#[test]
fn damage_is_named() {
    let whole = fs::read(folder().join("model.safetensors")).unwrap();
    let refusal = |weights: &[u8], key: &str, value: Value| {
        let copy =
            resaved(&["vocab.json", "added_tokens.json"], |config| config[key] = value.clone());
        fs::write(copy.path().join("model.safetensors"), weights).unwrap();
        let error = load(copy.path()).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Model);
        error.to_string()
    };
    let cases: [(&[u8], _, _, _); 8] = [
        (b"", "other", json!(0), "cut short"),
        (&whole[..1 << 20], "other", json!(0), "cut short"),
        (b"version https://git-lfs.github.com/spec/v1", "other", json!(0), "Git LFS"),
        (b"<!DOCTYPE html>", "other", json!(0), "HTML"),
        (b"", "encoder_attention_heads", json!(0), "heads"),
        (b"", "vocab_size", json!(1_u64 << 40), "vocab_size"),
        (b"", "activation_function", json!("relu"), "activation_function"),
        (&whole, "num_mel_bins", json!(128), "encoder.conv1.weight is [384, 80, 3]"),
    ];
    for (weights, key, value, cause) in cases {
        let message = refusal(weights, key, value);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn settings_that_do_not_apply_are_refused_and_a_load_can_be_cancelled() {
    let spec = || spec(folder()).unwrap();
    for spec in [
        LoadSpec { settings: ModelConfig::default().device(lariat_core::Device::Gpu), ..spec() },
        LoadSpec { settings: ModelConfig::default().device(lariat_core::Device::Npu), ..spec() },
        LoadSpec { settings: ModelConfig::default().context(1024), ..spec() },
        LoadSpec { projector: Some("mmproj.gguf".into()), ..spec() },
    ] {
        let error = unwatched(|monitor| PROVIDER.load_checked(&spec, monitor)).err().unwrap();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }
    let cancel = CancelToken::default();
    let monitor = Monitor { cancel: &cancel, report: &|_| cancel.cancel() };
    assert_eq!(PROVIDER.load_checked(&spec(), monitor).err(), Some(Error::Cancelled));
}
