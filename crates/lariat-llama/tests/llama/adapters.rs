//! LoRA adapters.

use lariat::{Adapter, Engine, ErrorKind};
use lariat_fixtures::{Gguf, ModelFile};

use crate::support::*;

/// A seeded adapter for one of SmolLM2's attention matrices, so that it changes the KV cache too.
pub fn adapter(layer: usize, inputs: usize) -> ModelFile {
    let noise = |row: usize, at: usize| {
        fastrand::Rng::with_seed((layer * 1_000_000 + row * 1000 + at) as u64).f32() - 0.5
    };
    let mut file = Gguf::default();
    file.text("general.architecture", "llama")
        .text("general.type", "adapter")
        .text("adapter.type", "lora")
        .float("adapter.lora.alpha", 4.0)
        .tensor(&format!("blk.{layer}.attn_v.weight.lora_a"), inputs, 4, noise)
        .tensor(&format!("blk.{layer}.attn_v.weight.lora_b"), 4, 192, noise);
    ModelFile::new(&file.bytes())
}

fn output(engine: &Engine) -> (Vec<lariat::Logprob>, usize) {
    let reply = end(engine.complete("Once upon a", &greedy(4).logprobs(0))).unwrap();
    (reply.logprobs, reply.usage.cached_tokens)
}

#[test]
fn adapters_load_scale_stack_and_go() {
    let (engine, files) = (load(smollm2()), [adapter(3, 576), adapter(9, 576)]);
    let [first, second] = [0, 1].map(|index| Adapter::from(files[index].path.as_path()));
    let base = output(&engine).0;
    let with = |adapters: &[Adapter]| {
        end(engine.set_adapters(adapters.to_vec())).unwrap();
        let (logprobs, cached) = output(&engine);
        assert_eq!(cached, 0, "a change of adapters must spoil the cache");
        logprobs
    };
    let (one, half, both) = (
        with(std::slice::from_ref(&first)),
        with(&[first.clone().scale(0.5)]),
        with(&[first.clone(), second]),
    );
    let words = |logprobs: &[lariat::Logprob]| {
        logprobs.iter().map(|token| token.text()).collect::<String>()
    };
    assert_ne!(words(&one), words(&base));
    assert!(half != one && half != base && both != one);
    assert_eq!(with(&[first.scale(0.0)]), base);
    assert_eq!(with(&[]), base);
}

#[test]
fn a_bad_adapter_is_refused_and_the_old_set_stays() {
    let (engine, good, misfit, junk) =
        (load(smollm2()), adapter(3, 576), adapter(3, 64), ModelFile::new(b"<html>"));
    end(engine.set_adapters([good.path.as_path().into()])).unwrap();
    output(&engine);
    for file in [misfit, junk] {
        refusal(engine.set_adapters([file.path.as_path().into()]), ErrorKind::Model);
    }
    assert_invalid(engine.set_adapters([Adapter::new("a").scale(f32::NAN)]), "adapters[0].scale");
    assert!(output(&engine).1 > 0);
}
