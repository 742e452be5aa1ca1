//! Qwen2 and Qwen2.5: Llama's layout with biases on queries, keys and values.

use lariat_core::Result;

use super::Plan;
use super::decoder::Decoder;
use crate::settings::Settings;

pub fn plan(config: &Settings) -> Result<Plan> {
    let mut decoder = Decoder::read(config, None)?;
    decoder.rope.refuse_frequency_factors()?;
    // llama.cpp's Qwen2 takes the heads to span the model's width.
    if decoder.heads * decoder.head_dim != decoder.width {
        return Err(config.refuse("head_dim"));
    }
    decoder.qkv_bias = true;
    Ok(decoder.plan("qwen2"))
}
