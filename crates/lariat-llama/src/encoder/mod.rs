//! Models that read text and write none: embedders, rerankers and decision models.
//!
//! Each is a [`Reader`](packer::Reader), which turns a job's items into token sequences and their
//! results into an answer. The [`Packer`] in between shares the model among requests.

mod decider;
mod embedder;
mod excerpt;
mod laya;
mod packer;
mod python_json;
mod reranker;

use std::sync::Arc;

use lariat_core::{Backend, Device, Feature, LoadSpec, ModelInfo, Result};

use self::decider::Decider;
use self::embedder::Embedder;
use self::packer::Packer;
use self::reranker::Reranker;
use crate::Header;
use crate::ffi::{Encoder, EncoderSettings, FrameTokens, Model, Pooling};
use crate::tokenizer::Tokenizer;

pub use self::laya::decision_prompts;

pub const FEATURES: [Feature; 3] = [Feature::Embed, Feature::Rerank, Feature::Decide];

const DEFAULT_LONGEST: usize = 8192;
/// Tokens times weights in one pass on a CPU: some 50 ms on two cores. Our kernels do twice this.
const PASS_WORK: u64 = 6_000_000_000;
/// A pack is seldom full, and attention is slow below 64 tokens. Above 512 nothing is gained.
const PACK_TOKENS: (u64, u64) = (128, 512);

/// What a model that generates no text is for.
#[derive(Clone, Copy)]
pub enum Purpose {
    Embed(Pooling),
    Rerank,
    Decide,
}

impl Purpose {
    pub fn of(header: &Header, model: &Model) -> Option<Self> {
        Self::in_header(header).filter(|_| model.is_decoder_only())
    }

    pub fn in_header(header: &Header) -> Option<Self> {
        if let Some(kind) = header.architecture_key("decision.type") {
            return (kind == "laya").then_some(Self::Decide);
        }
        match header.architecture_key("pooling_type").and_then(|kind| kind.as_u64()) {
            Some(1) => Some(Self::Embed(Pooling::Mean)),
            Some(2) => Some(Self::Embed(Pooling::First)),
            Some(3) => Some(Self::Embed(Pooling::Last)),
            Some(4) if header.has_classifier => Some(Self::Rerank),
            // llama.cpp's converter names no pooling for a cross-encoder, nor for a bare encoder.
            _ if is_causal(header) => None,
            _ if header.has_classifier => Some(Self::Rerank),
            _ => Some(Self::Embed(Pooling::Mean)),
        }
    }

    pub fn feature(self) -> Feature {
        match self {
            Self::Embed(_) => Feature::Embed,
            Self::Rerank => Feature::Rerank,
            Self::Decide => Feature::Decide,
        }
    }

    pub fn kind(self) -> &'static str {
        match self {
            Self::Embed(_) => "an embedding model",
            Self::Rerank => "a reranker",
            Self::Decide => "a decision model",
        }
    }

    /// Makes the model ready, and records in `info` how it runs.
    pub fn load(
        self,
        spec: &LoadSpec,
        header: &Header,
        model: &Arc<Model>,
        tokenizer: &Arc<Tokenizer>,
        info: &mut ModelInfo,
    ) -> Result<Box<dyn Backend>> {
        let (pooling, default_longest) = match self {
            Self::Embed(pooling) => (pooling, DEFAULT_LONGEST),
            Self::Rerank => (Pooling::Rank, DEFAULT_LONGEST),
            Self::Decide => (Pooling::None, laya::trained_length(header)),
        };
        let longest = spec.settings.context.unwrap_or(model.trained_context().min(default_longest));
        info.context = longest;
        info.capabilities.set(self.feature(), None);

        let (pack, threads) = (pack_tokens(header, info), info.threads);
        let settings =
            EncoderSettings { longest, pack, threads, pooling, causal: is_causal(header) };
        let encoder = Encoder::new(model, settings)?;
        let (tokenizer, frame, width) =
            (Arc::clone(tokenizer), FrameTokens::of(model), encoder.width());
        Ok(match self {
            Self::Embed(_) => {
                let reader = Embedder::new(tokenizer, frame, longest, width)?;
                Box::new(Packer::new(encoder, reader, info.parallel))
            }
            Self::Rerank => {
                let reader = Reranker::new(header, tokenizer, frame, longest, width)?;
                Box::new(Packer::new(encoder, reader, info.parallel))
            }
            Self::Decide => {
                let layout = laya::Layout::new(header, tokenizer, frame, longest)?;
                let reader = Decider::new(header, layout, info.name.clone(), width)?;
                Box::new(Packer::new(encoder, reader, info.parallel))
            }
        })
    }
}

fn is_causal(header: &Header) -> bool {
    header.architecture_key("attention.causal") != Some(&false.into())
}

/// Follows the model's size and not the clock, so that a request is packed alike in every run and
/// gets the same numbers.
fn pack_tokens(header: &Header, info: &ModelInfo) -> usize {
    let (fewest, most) = PACK_TOKENS;
    let weights = header.weights_by_type.values().sum::<u64>().max(1);
    let work = if info.kernels.is_some() { 2 * PASS_WORK } else { PASS_WORK };
    let tokens = if info.device == Device::Cpu { work / weights } else { most };
    (tokens.clamp(fewest, most) / fewest * fewest) as usize
}
