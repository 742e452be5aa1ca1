//! Laya: a ModernBERT encoder, then a few plain layers and a scorer that decide.

use std::collections::BTreeMap;

use lariat_core::{Error, Result};

use super::Plan;
use super::decoder::{MAX_LAYERS, MAX_VOCAB};
use super::encoder::Sizes;
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::{Layer, Role};
use crate::tokenizer;

/// The file that marks a Laya checkpoint.
pub const SETTINGS: &str = "rl_agent_config.json";

const TYPES: [&str; 3] = ["choice", "score", "noul"];
/// The head's layers are PyTorch's stock ones. llama.cpp has one value of each for all layers.
const NORM_EPSILON: f64 = 1e-5;
const HEAD_DIM: u32 = 64;

pub fn plan(folder: Folder) -> Result<Plan> {
    let (settings, config) = (folder.settings(SETTINGS)?, folder.settings("encoder/config.json")?);
    let sizes = Sizes::read(&config)?;
    refuse_other_maths(&settings, &config, sizes)?;
    let head_layers = settings.count("head_layers", MAX_LAYERS - sizes.layers)?.unwrap_or(2);
    let all_layers = 0..sizes.layers + head_layers;

    let mut plan = sizes.start("modern-bert", NORM_EPSILON as f32);
    let metadata = &mut plan.metadata;
    metadata.set("general.name", "laya");
    metadata.set("modern-bert.block_count", all_layers.end);
    let feed_forward =
        |layer| if layer < sizes.layers { sizes.feed_forward } else { 4 * sizes.width };
    metadata.set_array("modern-bert.feed_forward_length", all_layers.map(feed_forward));
    describe_attention(&config, metadata)?;
    describe_decisions(&settings, head_layers, metadata)?;
    let tokenizer = folder.path("tokenizer");
    tokenizer::describe_masked(Folder::new(&tokenizer, folder.cancel), plan.vocab_size, metadata)?;

    add_encoder(&mut plan, sizes);
    add_head(&mut plan, sizes, head_layers);
    // The first guesses whether to act on an answer. The second is superseded by the settings.
    plan.leave_out("act_head.");
    plan.leave_out("temperature");
    Ok(plan)
}

fn refuse_other_maths(settings: &Settings, config: &Settings, sizes: Sizes) -> Result<()> {
    settings.only("option_layout", "sequential")?;
    config.only("model_type", "modernbert")?;
    config.only("hidden_activation", "gelu")?;
    config.only("norm_eps", NORM_EPSILON)?;
    config.only("rope_scaling", serde_json::Value::Null)?;
    for key in ["attention_bias", "mlp_bias", "norm_bias"] {
        config.only(key, false)?;
    }
    if sizes.heads != (sizes.width / HEAD_DIM).max(1) {
        return Err(config.refuse("num_attention_heads"));
    }
    // Leaves room for the usual two layers of the head.
    config.require_count("num_hidden_layers", MAX_LAYERS - 2).map(drop)
}

/// Transformers 5 spells these differently from 4, and checkpoints come in both.
fn describe_attention(config: &Settings, metadata: &mut Metadata) -> Result<()> {
    let base = |kind: &str, older_key: &str, usual: f32| {
        let rope = config.section("rope_parameters")?.map(|all| all.section(kind));
        let Some(rope) = rope.transpose()?.flatten() else {
            return Ok::<_, Error>(config.positive(older_key)?.unwrap_or(usual));
        };
        rope.only("rope_type", "default")?;
        rope.require_positive("rope_theta")
    };
    let global = base("full_attention", "global_rope_theta", 160_000.0)?;
    metadata.set("modern-bert.rope.freq_base", global);
    let local = base("sliding_attention", "local_rope_theta", 10_000.0)?;
    metadata.set("modern-bert.rope.freq_base_swa", local);

    let period = config.count("global_attn_every_n_layers", MAX_LAYERS)?.unwrap_or(3);
    let listed: Vec<String> = config.get("layer_types")?.unwrap_or_default();
    if (0..).zip(&listed).any(|(layer, kind)| (layer % period == 0) != (kind == "full_attention")) {
        return Err(config.refuse("layer_types"));
    }
    metadata.set("modern-bert.attention.sliding_window_pattern", period);
    let window = config.count("local_attention", MAX_VOCAB)?.unwrap_or(128);
    metadata.set("modern-bert.attention.sliding_window", window);
    Ok(())
}

fn describe_decisions(
    settings: &Settings,
    head_layers: u32,
    metadata: &mut Metadata,
) -> Result<()> {
    let key = |name: &str| format!("modern-bert.decision.{name}");
    metadata.set(&key("type"), "laya");
    metadata.set(&key("block_count"), head_layers);
    metadata.set(&key("max_tokens"), settings.count("max_len", MAX_VOCAB)?.unwrap_or(512));
    metadata
        .set(&key("max_head_tokens"), settings.count("head_max_len", MAX_VOCAB)?.unwrap_or(192));
    metadata.set("tokenizer.ggml.token_type_count", TYPES.len() as u32);

    let by_type: [f32; 3] = settings.get("temperature")?.unwrap_or([1.0; 3]);
    let by_size: BTreeMap<String, f32> =
        settings.get("temperature_by_options")?.unwrap_or_default();
    for (kind, temperature) in TYPES.into_iter().zip(by_type) {
        metadata.set(&key(&format!("temperature.{kind}")), temperature);
        for (size, in_key) in [("2", "2"), ("3-5", "3_5"), ("6-10", "6_10"), ("11+", "11")] {
            if let Some(&temperature) = by_size.get(&format!("{kind}:{size}")) {
                metadata.set(&key(&format!("temperature.{kind}.{in_key}")), temperature);
            }
        }
    }
    Ok(())
}

fn add_encoder(plan: &mut Plan, Sizes { layers, width, feed_forward, vocab_size, .. }: Sizes) {
    let table = [vocab_size, width];
    plan.copy_weight("encoder.embeddings.tok_embeddings", "token_embd", &table, Role::Embedding);
    plan.copy_weight("encoder.embeddings.norm", "token_embd_norm", &[width], Role::Vector);
    plan.copy_weight("encoder.final_norm", "output_norm", &[width], Role::Vector);
    for index in 0..layers {
        let down = Role::FeedForwardDown(Layer { index, count: layers });
        let modules: [(&str, &str, &[u32], Role); 6] = [
            ("attn_norm", "attn_norm", &[width], Role::Vector),
            ("attn.Wqkv", "attn_qkv", &[3 * width, width], Role::Matrix),
            ("attn.Wo", "attn_output", &[width, width], Role::Matrix),
            ("mlp_norm", "ffn_norm", &[width], Role::Vector),
            ("mlp.Wi", "ffn_up", &[2 * feed_forward, width], Role::Matrix),
            ("mlp.Wo", "ffn_down", &[width, feed_forward], down),
        ];
        // The embeddings' own norm serves the first layer.
        for (from, to, shape, role) in modules.into_iter().skip(usize::from(index == 0)) {
            let from = format!("encoder.layers.{index}.{from}");
            plan.copy_weight(&from, &format!("blk.{index}.{to}"), shape, role);
        }
    }
}

fn add_head(plan: &mut Plan, Sizes { layers, width, .. }: Sizes, head_layers: u32) {
    plan.copy_weight("type_emb", "token_types", &[TYPES.len() as u32, width], Role::Vector);
    for index in 0..head_layers {
        let from = |name: &str| format!("head.layers.{index}.{name}");
        let to = |name: &str| format!("blk.{}.{name}", layers + index);
        let fused = [3 * width, width];
        plan.copy(&from("self_attn.in_proj_weight"), &to("attn_qkv.weight"), &fused, Role::Matrix);
        plan.copy(&from("self_attn.in_proj_bias"), &to("attn_qkv.bias"), &fused[..1], Role::Vector);
        let modules: [(&str, &str, &[u32], Role); 5] = [
            ("norm1", "attn_norm", &[width], Role::Vector),
            ("self_attn.out_proj", "attn_output", &[width, width], Role::Matrix),
            ("norm2", "ffn_norm", &[width], Role::Vector),
            ("linear1", "ffn_up", &[4 * width, width], Role::Matrix),
            ("linear2", "ffn_down", &[width, 4 * width], Role::Matrix),
        ];
        for (module, name, shape, role) in modules {
            plan.copy_biased(&from(module), &to(name), shape, role);
        }
    }
    plan.copy_biased("scorer.0", "cls.norm", &[width], Role::Vector);
    plan.copy_biased("scorer.1", "cls", &[width, width], Role::Vector);
    plan.copy_biased("scorer.3", "cls.output", &[1, width], Role::Vector);
}
