//! What BERT and Laya share. Their plans need more files than `config.json`, and their tokenizers
//! have other special tokens, so they are planned whole.

use lariat_core::Result;

use super::decoder::{MAX_HEADS, MAX_LAYERS, MAX_VOCAB, MAX_WIDTH};
use super::{Origin, Plan, PlannedTensor, RowOrder};
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::Role;

/// Plans a checkpoint with its tokenizer.
pub type Planner = fn(Folder) -> Result<Plan>;

/// The sizes that every encoder's config gives under the same names.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub layers: u32,
    pub width: u32,
    pub heads: u32,
    pub feed_forward: u32,
    pub positions: u32,
    pub vocab_size: u32,
}

impl Sizes {
    pub fn read(config: &Settings) -> Result<Self> {
        super::refuse_quantized(config)?;
        if config.raw("auto_map").is_some() {
            return Err(config.refuse("auto_map"));
        }
        let sizes = Self {
            layers: config.require_count("num_hidden_layers", MAX_LAYERS)?,
            width: config.require_count("hidden_size", MAX_WIDTH)?,
            heads: config.require_count("num_attention_heads", MAX_HEADS)?,
            feed_forward: config.require_count("intermediate_size", MAX_WIDTH)?,
            positions: config.require_count("max_position_embeddings", MAX_VOCAB)?,
            vocab_size: config.require_count("vocab_size", MAX_VOCAB)?,
        };
        if !sizes.width.is_multiple_of(sizes.heads) {
            let cause = format!("{} does not divide the width of {}", sizes.heads, sizes.width);
            return Err(config.wrong("num_attention_heads", cause));
        }
        Ok(sizes)
    }

    /// A plan with no tensors yet, and the keys that need no more than these sizes.
    pub fn start(self, architecture: &str, norm_epsilon: f32) -> Plan {
        let mut metadata = Metadata::default();
        metadata.set("general.architecture", architecture);
        super::describe_file(&mut metadata);
        let key = |name| format!("{architecture}.{name}");
        metadata.set(&key("context_length"), self.positions);
        metadata.set(&key("embedding_length"), self.width);
        metadata.set(&key("attention.head_count"), self.heads);
        metadata.set(&key("attention.layer_norm_epsilon"), norm_epsilon);
        metadata.set(&key("attention.causal"), false);
        Plan { metadata, tensors: Vec::new(), vocab_size: self.vocab_size as usize }
    }
}

impl Plan {
    /// Adds the checkpoint's tensor `from` under the name `to`.
    pub fn copy(&mut self, from: &str, to: &str, shape: &[u32], role: Role) {
        let origin =
            Origin::Stored { name: from.into(), required: true, order: RowOrder::Unchanged };
        self.add(to, shape, role, origin);
    }

    pub fn add(&mut self, name: &str, shape: &[u32], role: Role, origin: Origin) {
        let shape = shape.iter().map(|&len| len as usize).collect();
        self.tensors.push(PlannedTensor { name: name.into(), shape, role, origin });
    }

    /// Adds the weight of the module `from`.
    pub fn copy_weight(&mut self, from: &str, to: &str, shape: &[u32], role: Role) {
        self.copy(&format!("{from}.weight"), &format!("{to}.weight"), shape, role);
    }

    /// Adds the weight and the bias of a linear layer or a norm.
    pub fn copy_biased(&mut self, from: &str, to: &str, shape: &[u32], role: Role) {
        self.copy_weight(from, to, shape, role);
        self.copy(&format!("{from}.bias"), &format!("{to}.bias"), &shape[..1], Role::Vector);
    }

    /// Lets the checkpoint have tensors under `prefix` that play no part in the result.
    pub fn leave_out(&mut self, prefix: &str) {
        self.add(prefix, &[], Role::Vector, Origin::Unused);
    }
}
