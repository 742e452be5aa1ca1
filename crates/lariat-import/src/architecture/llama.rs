//! Llama 2 and 3, and the models that share their layout: SmolLM, TinyLlama, Mistral.

use lariat_core::Result;

use super::Plan;
use super::decoder::Decoder;
use crate::settings::Settings;

/// Transformers' window for a Mistral config that does not mention one.
const DEFAULT_WINDOW: u32 = 4096;

pub fn plan(config: &Settings) -> Result<Plan> {
    let mut decoder = Decoder::read(config, None)?;
    decoder.interleave_heads = true;
    decoder.qkv_bias = config.flag("attention_bias")?;
    decoder.attention_output_bias = decoder.qkv_bias;
    decoder.feed_forward_bias = config.flag("mlp_bias")?;
    Ok(decoder.plan("llama"))
}

pub fn plan_mistral(config: &Settings) -> Result<Plan> {
    let mut decoder = Decoder::read(config, None)?;
    decoder.interleave_heads = true;
    let window = if config.mentions("sliding_window") {
        config.count("sliding_window", u32::MAX)?
    } else {
        Some(DEFAULT_WINDOW)
    };
    // llama.cpp's Llama attends to the whole context, which is the same only within one window.
    decoder.context = decoder.context.min(window.unwrap_or(u32::MAX));
    Ok(decoder.plan("llama"))
}
