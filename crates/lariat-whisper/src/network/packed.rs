//! The decoder's matrices, which are applied to one vector at a time.
//!
//! That is limited by memory, so a row is kept as 16-bit integers and a scale. The error is at most
//! 1/65,534 of the row's largest weight.

use candle_core::{CpuStorage, CustomOp1, Device, Layout, Module, Result, Shape, Tensor};
use rayon::prelude::*;

use super::kernels::{Kernel, ROUNDER};
use super::{VALUES_PER_TASK, values};
use crate::weights::Reader;

pub struct Packed {
    weights: Vec<i16>,
    scales: Vec<f32>,
    width: usize,
    bias: Option<Tensor>,
}

impl Packed {
    pub fn linear(
        reader: &mut Reader,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> lariat_core::Result<Self> {
        let matrix = Self::matrix(reader, name, inputs, outputs)?;
        Ok(Self { bias: reader.bias(name, outputs)?, ..matrix })
    }

    pub fn matrix(
        reader: &mut Reader,
        name: &str,
        width: usize,
        rows: usize,
    ) -> lariat_core::Result<Self> {
        let (mut weights, mut scales) = (Vec::new(), Vec::new());
        reader.rows(&format!("{name}.weight"), &[rows, width], |values| {
            weights.reserve_exact(rows * width - weights.len());
            scales.extend(values.chunks(width).map(|row| pack(row, &mut weights)));
        })?;
        Ok(Self { weights, scales, width, bias: None })
    }

    /// One row of the matrix, as an embedding.
    pub fn row(&self, index: usize) -> Result<Tensor> {
        let row = self.weights[index * self.width..][..self.width].iter();
        let row = row.map(|&weight| f32::from(weight) * self.scales[index]);
        Tensor::from_vec(row.collect(), (1, self.width), &Device::Cpu)
    }
}

/// Appends `row` to `weights`, and returns its scale.
fn pack(row: &[f32], weights: &mut Vec<i16>) -> f32 {
    // Finite magnitudes are ordered as their bits are, and integers can be compared in vectors.
    let largest = row.iter().map(|weight| weight.abs().to_bits()).max().map_or(0.0, f32::from_bits);
    let scale = (largest / f32::from(i16::MAX)).max(f32::MIN_POSITIVE);
    weights.extend(row.iter().map(|weight| (weight / scale + ROUNDER).to_bits() as i16));
    scale
}

impl Module for Packed {
    fn forward(&self, vector: &Tensor) -> Result<Tensor> {
        let product = vector.apply_op1_no_bwd(self)?;
        self.bias.iter().try_fold(product, |product, bias| product.broadcast_add(bias))
    }
}

impl CustomOp1 for Packed {
    fn name(&self) -> &'static str {
        "packed-product"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> Result<(CpuStorage, Shape)> {
        let (vector, rows) = (values(storage, layout)?, VALUES_PER_TASK.div_ceil(self.width));
        let mut product = self.scales.clone();
        let tasks = product.par_chunks_mut(rows).zip(self.weights.par_chunks(rows * self.width));
        tasks.for_each(|(output, rows)| Kernel::ScaledDots { rows, vector, output }.run());
        Ok((CpuStorage::F32(product), (1, self.scales.len()).into()))
    }
}
