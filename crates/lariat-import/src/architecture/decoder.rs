//! What Llama and Qwen share: RMS norms, grouped-query attention and a gated SiLU feed-forward.

use lariat_core::Result;
use serde_json::Value;

use super::rope::Rope;
use super::{Origin, Plan, PlannedTensor, RowOrder};
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::{Layer, Role};

/// llama.cpp aborts on more.
pub const MAX_LAYERS: u32 = 512;
/// Bounds a row, the smallest piece of work, and so memory and the wait for a cancel.
pub const MAX_WIDTH: u32 = 1 << 18;
pub const MAX_VOCAB: u32 = 1 << 20;
pub const MAX_HEADS: u32 = 1024;
const MAX_HEAD_DIM: u32 = 1024;

/// A decoder's sizes, and the options in which architectures differ. These start off.
pub struct Decoder {
    pub context: u32,
    pub width: u32,
    pub heads: u32,
    pub head_dim: u32,
    pub rope: Rope,
    pub interleave_heads: bool,
    pub qkv_bias: bool,
    pub attention_output_bias: bool,
    pub feed_forward_bias: bool,
    pub qk_norm: bool,
    layers: u32,
    kv_heads: u32,
    feed_forward: u32,
    vocab_size: u32,
    norm_epsilon: f32,
    tied_embeddings: bool,
}

impl Decoder {
    /// `default_head_dim` is for architectures that do not derive it from the width.
    pub fn read(config: &Settings, default_head_dim: Option<u32>) -> Result<Self> {
        refuse_other_maths(config)?;
        let width = config.require_count("hidden_size", MAX_WIDTH)?;
        let heads = config.require_count("num_attention_heads", MAX_HEADS)?;
        let kv_heads = config.count("num_key_value_heads", MAX_HEADS)?.unwrap_or(heads);
        if !heads.is_multiple_of(kv_heads) {
            let cause = format!("{kv_heads} does not divide {heads} attention heads");
            return Err(config.wrong("num_key_value_heads", cause));
        }
        let head_dim = config.get("head_dim")?.or(default_head_dim).unwrap_or(width / heads);
        if !(2..=MAX_HEAD_DIM.min(MAX_WIDTH / heads)).contains(&head_dim) || head_dim % 2 == 1 {
            return Err(config.wrong("head_dim", format!("{head_dim} is odd or out of range")));
        }
        Ok(Self {
            context: config.require_count("max_position_embeddings", i32::MAX as u32)?,
            width,
            heads,
            head_dim,
            rope: Rope::read(config)?,
            interleave_heads: false,
            qkv_bias: false,
            attention_output_bias: false,
            feed_forward_bias: false,
            qk_norm: false,
            layers: config.require_count("num_hidden_layers", MAX_LAYERS)?,
            kv_heads,
            feed_forward: config.require_count("intermediate_size", MAX_WIDTH)?,
            vocab_size: config.require_count("vocab_size", MAX_VOCAB)?,
            norm_epsilon: config.positive("rms_norm_eps")?.unwrap_or(1e-6),
            tied_embeddings: config.flag("tie_word_embeddings")?,
        })
    }

    /// The plan under llama.cpp's name for the architecture.
    pub fn plan(&self, architecture: &str) -> Plan {
        Plan {
            metadata: self.metadata(architecture),
            tensors: self.tensors(),
            vocab_size: self.vocab_size as usize,
        }
    }

    fn metadata(&self, architecture: &str) -> Metadata {
        let mut metadata = Metadata::default();
        metadata.set("general.architecture", architecture);
        for (key, value) in [
            ("block_count", self.layers),
            ("context_length", self.context),
            ("embedding_length", self.width),
            ("feed_forward_length", self.feed_forward),
            ("vocab_size", self.vocab_size),
            ("attention.head_count", self.heads),
            ("attention.head_count_kv", self.kv_heads),
            ("attention.key_length", self.head_dim),
            ("attention.value_length", self.head_dim),
            ("rope.dimension_count", self.head_dim),
        ] {
            metadata.set(&format!("{architecture}.{key}"), value);
        }
        let epsilon_key = format!("{architecture}.attention.layer_norm_rms_epsilon");
        metadata.set(&epsilon_key, self.norm_epsilon);
        self.rope.describe(architecture, &mut metadata);
        metadata
    }

    fn tensors(&self) -> Vec<PlannedTensor> {
        let table = [self.vocab_size, self.width];
        let mut tensors = Vec::from_iter(self.rope.frequency_factors(self.head_dim));
        tensors.push(stored("model.embed_tokens", "token_embd", &table, Role::Embedding));
        for index in 0..self.layers {
            tensors.extend(self.layer_tensors(index));
        }
        tensors.push(stored("model.norm", "output_norm", &[self.width], Role::Vector));
        // A tied checkpoint may still store its output matrix, and then that is the one to use.
        let mut output = stored("lm_head", "output", &table, Role::Output);
        if let Origin::Stored { required, .. } = &mut output.origin {
            *required = !self.tied_embeddings;
        }
        tensors.push(output);
        tensors
    }

    fn layer_tensors(&self, index: u32) -> Vec<PlannedTensor> {
        let &Self { width, head_dim, feed_forward, .. } = self;
        let (queries, keys) = (self.heads * head_dim, self.kv_heads * head_dim);
        let layer = Layer { index, count: self.layers };
        let value = Role::AttentionValue { layer, grouped: self.heads != self.kv_heads };
        let (plain, down) = (Role::Matrix, Role::FeedForwardDown(layer));
        let (qkv, out, ffn) = (self.qkv_bias, self.attention_output_bias, self.feed_forward_bias);

        let mut norms = vec![
            ("input_layernorm", "attn_norm", width),
            ("post_attention_layernorm", "ffn_norm", width),
        ];
        if self.qk_norm {
            norms.push(("self_attn.q_norm", "attn_q_norm", head_dim));
            norms.push(("self_attn.k_norm", "attn_k_norm", head_dim));
        }
        let projections = [
            ("self_attn.q_proj", "attn_q", [queries, width], plain, qkv),
            ("self_attn.k_proj", "attn_k", [keys, width], plain, qkv),
            ("self_attn.v_proj", "attn_v", [keys, width], value, qkv),
            ("self_attn.o_proj", "attn_output", [width, queries], plain, out),
            ("mlp.gate_proj", "ffn_gate", [feed_forward, width], plain, ffn),
            ("mlp.up_proj", "ffn_up", [feed_forward, width], plain, ffn),
            ("mlp.down_proj", "ffn_down", [width, feed_forward], down, ffn),
        ];

        let mut tensors = Vec::new();
        let mut add = |from: &str, to: &str, part: &str, shape: &[u32], role| {
            let order = if self.interleave_heads && matches!(to, "attn_q" | "attn_k") {
                RowOrder::Interleaved { head_dim: head_dim as usize }
            } else {
                RowOrder::Unchanged
            };
            let name = format!("model.layers.{index}.{from}.{part}");
            tensors.push(PlannedTensor {
                name: format!("blk.{index}.{to}.{part}"),
                shape: dimensions(shape),
                role,
                origin: Origin::Stored { name, required: true, order },
            });
        };
        for (from, to, len) in norms {
            add(from, to, "weight", &[len], Role::Vector);
        }
        for (from, to, shape, role, has_bias) in projections {
            add(from, to, "weight", &shape, role);
            if has_bias {
                add(from, to, "bias", &shape[..1], Role::Vector);
            }
        }
        tensors
    }
}

fn stored(from: &str, to: &str, shape: &[u32], role: Role) -> PlannedTensor {
    let name = format!("{from}.weight");
    PlannedTensor {
        name: format!("{to}.weight"),
        shape: dimensions(shape),
        role,
        origin: Origin::Stored { name, required: true, order: RowOrder::Unchanged },
    }
}

fn dimensions(shape: &[u32]) -> Vec<usize> {
    shape.iter().map(|&len| len as usize).collect()
}

/// Refuses settings that change the result and that have no tensor of their own to reveal them.
fn refuse_other_maths(config: &Settings) -> Result<()> {
    config.only("hidden_act", "silu").or_else(|_| config.only("hidden_act", "swish"))?;
    config.only("is_causal", true)?;
    config.only("partial_rotary_factor", 1)?;
    for key in ["rope_interleaved", "use_bidirectional_attention", "use_sliding_window"] {
        config.only(key, false)?;
    }
    for key in [
        "attn_logit_softcapping",
        "dual_chunk_attention_config",
        "final_logit_softcapping",
        "no_rope_layers",
    ] {
        config.only(key, Value::Null)?;
    }
    let layer_types: Vec<String> = config.get("layer_types")?.unwrap_or_default();
    if layer_types.iter().any(|kind| kind != "full_attention") {
        return Err(config.refuse("layer_types"));
    }
    Ok(())
}
