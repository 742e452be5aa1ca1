//! The shapes of the models that are too large or too rare to test with, made from whisper-tiny.

use std::collections::HashMap;
use std::fs;

use candle_core::{Device, Tensor, safetensors};
use lariat_core::{Error, Feature, Loaded, Pcm, TranscribeOptions};
use lariat_fixtures::{Talk, noise, words};
use serde_json::Value;

use super::support::*;
use crate::checkpoint::read_json;
use crate::mel::band_edges;

const EMBEDDING: &str = "model.decoder.embed_tokens.weight";

struct Checkpoint {
    config: Value,
    tensors: HashMap<String, Tensor>,
    /// Every token's spelling, in the order of their ids.
    tokens: Vec<String>,
}

impl Checkpoint {
    fn tiny() -> Self {
        let ids = |name| read_json::<HashMap<String, usize>>(&folder().join(name)).unwrap();
        let mut tokens = vec![String::new(); 51_865];
        for (spelling, id) in ids("vocab.json").into_iter().chain(ids("added_tokens.json")) {
            tokens[id] = spelling;
        }
        Self {
            config: read_json(&folder().join("config.json")).unwrap(),
            tensors: safetensors::load(folder().join("model.safetensors"), &Device::Cpu).unwrap(),
            tokens,
        }
    }

    fn id(&self, spelling: &str) -> usize {
        self.tokens.iter().position(|token| token == spelling).unwrap()
    }

    /// Keeps the embeddings of these ids, in this order.
    fn select(&mut self, ids: &[usize]) {
        let rows = Tensor::from_iter(ids.iter().map(|&id| id as u32), &Device::Cpu).unwrap();
        self.tensors
            .insert(EMBEDDING.into(), self.tensors[EMBEDDING].index_select(&rows, 0).unwrap());
        self.config["vocab_size"] = ids.len().into();
    }

    fn load(&self) -> Loaded {
        let copy = tempfile::tempdir().unwrap();
        let write =
            |name, value: Value| fs::write(copy.path().join(name), value.to_string()).unwrap();
        let ids =
            |ids: std::ops::Range<usize>| ids.map(|id| (self.tokens[id].clone(), id)).collect();
        let end = self.id("<|endoftext|>");
        write("vocab.json", ids(0..end));
        write("added_tokens.json", ids(end..self.tokens.len()));
        write("config.json", self.config.clone());
        safetensors::save(&self.tensors, copy.path().join("model.safetensors")).unwrap();
        unwatched(|monitor| PROVIDER.load_checked(&spec(copy.path())?, monitor)).unwrap()
    }
}

fn assert_hears(model: &mut Loaded, options: &TranscribeOptions) {
    let talk = Talk::new(1);
    let heard = hear(&mut *model.backend, talk.pcm, options).unwrap();
    // The changed weights are a little worse than the real ones.
    assert!(words(&heard.text).ends_with(&words(talk.sentences[0].0)[2..]), "{heard:?}");
    assert_eq!(heard.language.as_deref(), Some("english"));
}

/// It has 128 bands, one more language, fewer decoder layers than encoder layers, and a probability
/// of no speech that is always near 0.
#[test]
fn large_v3_turbo_hears_speech_but_not_hiss_and_refuses_to_translate() {
    let mut turbo = Checkpoint::tiny();
    // Each old band becomes the mean of the new ones that it overlaps.
    let (old, new) = (band_edges(80), band_edges(128));
    let shares = old.windows(3).flat_map(|band| {
        let triangle = |&at: &f64| {
            ((at - band[0]) / (band[1] - band[0]))
                .min((band[2] - at) / (band[2] - band[1]))
                .max(0.0)
        };
        let weights: Vec<_> = new[1..=128].iter().map(triangle).collect();
        let total: f64 = weights.iter().sum();
        weights.into_iter().map(move |weight| (weight / total) as f32)
    });
    let shares = Tensor::from_vec(shares.collect(), (80, 128), &Device::Cpu).unwrap();
    let first = turbo.tensors.get_mut("model.encoder.conv1.weight").unwrap();
    *first = first
        .t()
        .and_then(|by_tap| by_tap.contiguous()?.broadcast_matmul(&shares)?.t()?.contiguous())
        .unwrap();
    turbo.config["num_mel_bins"] = 128.into();

    // A layer of zeros changes nothing.
    let zeros =
        turbo.tensors.iter().filter(|(name, _)| name.starts_with("model.encoder.layers.3."));
    let zeros =
        zeros.map(|(name, tensor)| (name.replace(".3.", ".4."), tensor.zeros_like().unwrap()));
    turbo.tensors.extend(zeros.collect::<Vec<_>>());
    turbo.config["encoder_layers"] = 5.into();

    let (mut ids, unlikely) = ((0..51_865).collect::<Vec<_>>(), turbo.id("<|startoflm|>"));
    ids[turbo.id("<|nocaptions|>")] = unlikely;
    ids.insert(turbo.id("<|translate|>"), unlikely);
    turbo.tokens.insert(turbo.id("<|translate|>"), "<|yue|>".into());
    turbo.select(&ids);

    let (mut model, options) = (turbo.load(), TranscribeOptions::new());
    assert_hears(&mut model, &options);
    let mut random = fastrand::Rng::with_seed(1);
    let steady = (0..160_000).map(|_| random.f32() * 0.1 - 0.05).collect();
    for (hiss, options) in
        [(noise(10), options.clone().language("yue")), (steady, options.voice_filter(false))]
    {
        let heard = hear(&mut *model.backend, Pcm::new(hiss, 16_000), &options).unwrap();
        assert!(heard.no_speech(), "{heard:?}");
    }
    let refusal = model.info.capabilities.check(Feature::Translate).unwrap_err();
    assert!(refusal.to_string().contains("trained for transcription only"));
}

/// It has one text token fewer, and is told neither a language nor a task.
#[test]
fn an_english_only_model_hears_english_and_refuses_the_rest() {
    let mut english = Checkpoint::tiny();
    let last_text = english.id("<|endoftext|>") - 1;
    english.tokens.remove(last_text);
    english.select(&(0..51_865).filter(|&id| id != last_text).collect::<Vec<_>>());
    let mut model = english.load();
    assert_hears(&mut model, &TranscribeOptions::new());
    assert_hears(&mut model, &TranscribeOptions::new().language("en-GB"));
    let french =
        hear(&mut *model.backend, Talk::new(1).pcm, &TranscribeOptions::new().language("fr"));
    assert!(
        matches!(french, Err(Error::InvalidInput { reason, .. }) if reason.contains("only English"))
    );
    assert!(!model.info.capabilities.supports(Feature::Translate));
}
