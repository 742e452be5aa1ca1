//! The size and type of the KV cache, as a caller sets and sees them.

use lariat::{CacheType, Engine, Error, ModelConfig};
use lariat_fixtures::{ASR, Family, MINILM, NoiseModel};

use crate::support::*;

#[test]
fn the_default_context_is_the_models_own_up_to_32768() {
    for (trained_context, expected) in [(2048, 2048), (16_384, 16_384), (131_072, 32_768)] {
        let file = NoiseModel { trained_context, ..Family::Gemma3.model() }.file();
        let model = load(&file.path).model().unwrap();
        assert_eq!((model.context, model.cache_type), (expected, Some(CacheType::F16)));
        assert!((1..=8192).contains(&model.cache_ram.unwrap()));
    }
}

#[test]
fn a_real_model_answers_with_each_cache_type() {
    for cache_type in [CacheType::Q8_0, CacheType::Q4_0] {
        let engine = load(smollm2().cache_type(cache_type).cache_ram(16));
        let model = engine.model().unwrap();
        assert_eq!((model.cache_type, model.cache_ram), (Some(cache_type), Some(16)));
        let reply = end(engine.chat_with("What is the capital of France?", &greedy(12))).unwrap();
        assert!(reply.text.contains("Paris"), "{cache_type}: {reply:?}");
    }
}

#[test]
fn a_model_with_no_such_cache_refuses_the_settings_by_name() {
    let refused = |config: ModelConfig| match end(Engine::load(config)) {
        Err(Error::Unsupported { feature, .. }) => feature,
        other => panic!("{other:?}"),
    };
    let recurrent = Family::Mamba2.model().file();
    assert_eq!(
        refused(ModelConfig::from(&recurrent.path).cache_type(CacheType::Q8_0)),
        "cache_type"
    );
    for model in [ModelConfig::new(MINILM), ModelConfig::new(ASR.weights).projector(ASR.projector)]
    {
        assert_eq!(refused(model.clone().cache_type(CacheType::F16)), "cache_type");
        assert_eq!(refused(model.cache_ram(64)), "cache_ram");
    }
}
