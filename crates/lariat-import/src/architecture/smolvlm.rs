//! The text half of SmolVLM and Idefics3: a Llama under another prefix. `projector` has the rest.

use lariat_core::Result;

use super::{Origin, Plan, llama};
use crate::settings::Settings;

pub const NAMES: [&str; 2] =
    ["Idefics3ForConditionalGeneration", "SmolVLMForConditionalGeneration"];

pub fn plan(config: &Settings) -> Result<Plan> {
    let mut plan = llama::plan(&text_config(config)?)?;
    for tensor in &mut plan.tensors {
        if let Origin::Stored { name, .. } = &mut tensor.origin
            && let Some(inner) = name.strip_prefix("model.")
        {
            *name = format!("model.text_model.{inner}");
        }
    }
    Ok(plan)
}

/// Transformers leaves out of a nested config whatever equals its default.
pub fn text_config(config: &Settings) -> Result<Settings> {
    let text = config.require_section("text_config")?;
    text.only("model_type", "llama")?;
    Ok(text
        .with_defaults([
            ("hidden_size", 4096),
            ("intermediate_size", 11008),
            ("max_position_embeddings", 2048),
            ("num_attention_heads", 32),
            ("num_hidden_layers", 32),
        ])
        .with_defaults([("tie_word_embeddings", config.flag("tie_word_embeddings")?)]))
}
