//! Dense Qwen3: Llama's layout with a norm on each head's queries and keys.

use lariat_core::Result;

use super::Plan;
use super::decoder::Decoder;
use crate::settings::Settings;

const DEFAULT_HEAD_DIM: u32 = 128;

pub fn plan(config: &Settings) -> Result<Plan> {
    let mut decoder = Decoder::read(config, Some(DEFAULT_HEAD_DIM))?;
    decoder.rope.refuse_frequency_factors()?;
    // This adds a bias to the attention's output too, which llama.cpp's Qwen3 does not load.
    config.only("attention_bias", false)?;
    decoder.qk_norm = true;
    Ok(decoder.plan("qwen3"))
}
