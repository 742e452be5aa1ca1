//! Chooses the number format of each tensor, as llama.cpp's own tools do.

use half::f16;
use half::slice::HalfFloatSliceExt;
use lariat_core::{Error, Quantization, Result};
use lariat_llama::quantize::BlockFormat::{self, Q4_K, Q5_0, Q5_1, Q5_K, Q6_K, Q8_0};

/// What a tensor does in the model, as far as that decides its format.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A norm, a bias or a small table. llama.cpp computes with these in F32.
    Vector,
    Embedding,
    Output,
    /// `grouped` when query heads share key and value heads.
    AttentionValue {
        layer: Layer,
        grouped: bool,
    },
    FeedForwardDown(Layer),
    Matrix,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Layer {
    pub index: u32,
    pub count: u32,
}

impl Layer {
    /// The first and last eighth of the layers, and every third one between.
    fn gets_more_bits(self) -> bool {
        let middle = self.count / 8..7 * self.count / 8;
        !middle.contains(&self.index) || (self.index - middle.start) % 3 == 2
    }
}

/// The value of `general.file_type`.
pub fn file_type(quantization: Quantization) -> Result<u32> {
    match quantization {
        Quantization::F16 => Ok(1),
        Quantization::Q8_0 => Ok(7),
        Quantization::Q4_K_M => Ok(15),
        other => Err(Error::unsupported(format!("importing as {other}"), "it has no recipe")),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum TensorType {
    F32,
    F16,
    Blocks(BlockFormat),
}

impl TensorType {
    /// `tied` is whether the embedding table is the output matrix too.
    pub fn choose(quantization: Quantization, role: Role, row_len: usize, tied: bool) -> Self {
        let preferences: &[BlockFormat] = match (quantization, role) {
            (_, Role::Vector) => return Self::F32,
            (Quantization::Q8_0, _) => &[Q8_0],
            (Quantization::Q4_K_M, _) => q4_k_m(role, tied),
            _ => &[],
        };
        let fitting = preferences.iter().find(|format| row_len.is_multiple_of(format.block_len()));
        fitting.map_or(Self::F16, |&format| Self::Blocks(format))
    }

    pub fn type_id(self) -> u32 {
        match self {
            Self::F32 => 0,
            Self::F16 => 1,
            Self::Blocks(format) => format.id(),
        }
    }

    /// Bytes that `values` take, given that they are whole rows.
    pub fn bytes(self, values: u64) -> u64 {
        match self {
            Self::F32 => values * 4,
            Self::F16 => values * 2,
            Self::Blocks(format) => {
                values / format.block_len() as u64 * format.block_bytes() as u64
            }
        }
    }

    /// The largest magnitude that is safe to store. Blocks keep their scales in F16.
    pub fn limit(self) -> f32 {
        if self == Self::F32 { f32::MAX } else { f16::MAX.to_f32() }
    }

    pub fn encode(self, values: &[f32]) -> Result<Vec<u8>> {
        match self {
            Self::F32 => Ok(values.iter().flat_map(|value| value.to_le_bytes()).collect()),
            Self::F16 => {
                let mut halves = vec![f16::ZERO; values.len()];
                halves.convert_from_f32_slice(values);
                Ok(halves.iter().flat_map(|half| half.to_le_bytes()).collect())
            }
            Self::Blocks(format) => format.quantize(values),
        }
    }
}

/// A K-quant, for rows that are a multiple of 256, and its stand-in for multiples of 32.
fn q4_k_m(role: Role, tied: bool) -> &'static [BlockFormat] {
    match role {
        Role::Output => &[Q6_K, Q8_0],
        Role::Embedding if tied => &[Q6_K, Q8_0],
        Role::AttentionValue { layer, .. } | Role::FeedForwardDown(layer)
            if layer.gets_more_bits() =>
        {
            &[Q6_K, Q8_0]
        }
        // llama.cpp knows 70B models by their depth. Their shared value heads are cheap to widen.
        Role::AttentionValue { layer: Layer { count: 80, .. }, grouped: true } => &[Q5_K, Q5_1],
        _ => &[Q4_K, Q5_0],
    }
}
