//! The decoder's matrices, which are applied to a few vectors at a time.
//!
//! That is limited by memory, so a row is kept as 16-bit integers and a scale, and is read once for
//! all the vectors. The error is at most 1/65,534 of the row's largest weight.

use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use super::kernels::ROUNDER;
use crate::weights::Reader;

/// The rows of a panel. They lie side by side, one to a lane, so that no sum crosses lanes.
const LANES: usize = 32;
/// The vectors whose sums fit in registers together.
const GROUP: usize = 5;
/// About 10 µs of work, which is worth handing to another thread.
const VALUES_PER_TASK: usize = 1 << 16;

pub struct Packed {
    /// One panel after another, each of `width` entries.
    weights: Vec<[i16; LANES]>,
    scales: Vec<f32>,
    bias: Vec<f32>,
    width: usize,
}

impl Packed {
    pub fn linear(
        reader: &mut Reader,
        name: &str,
        inputs: usize,
        outputs: usize,
    ) -> lariat_core::Result<Self> {
        let matrix = Self::matrix(reader, name, inputs, outputs)?;
        let has_bias = !name.ends_with("k_proj");
        let bias = has_bias.then(|| reader.vector(&format!("{name}.bias"), outputs)).transpose()?;
        Ok(Self { bias: bias.unwrap_or_default(), ..matrix })
    }

    pub fn matrix(
        reader: &mut Reader,
        name: &str,
        width: usize,
        rows: usize,
    ) -> lariat_core::Result<Self> {
        let mut matrix = Self::empty(width);
        reader.rows(&format!("{name}.weight"), &[rows, width], |values| {
            // Only now is the shape known to be the file's, and so safe to allocate for.
            matrix.weights.reserve_exact(rows.div_ceil(LANES) * width - matrix.weights.len());
            values.chunks(width).for_each(|row| matrix.push(row.iter().copied()));
        })?;
        Ok(matrix)
    }

    /// From rows of `width` values.
    pub fn of_rows(values: &[f32], width: usize) -> Self {
        let mut matrix = Self::empty(width);
        matrix.weights.reserve_exact((values.len() / width).div_ceil(LANES) * width);
        values.chunks(width).for_each(|row| matrix.push(row.iter().copied()));
        matrix
    }

    /// From columns of `height` values.
    pub fn of_columns(values: &[f32], height: usize) -> Self {
        let mut matrix = Self::empty(values.len() / height);
        (0..height).for_each(|row| matrix.push(values[row..].iter().step_by(height).copied()));
        matrix
    }

    fn empty(width: usize) -> Self {
        Self { weights: Vec::new(), scales: Vec::new(), bias: Vec::new(), width }
    }

    fn push(&mut self, row: impl Iterator<Item = f32> + Clone) {
        let (panel, lane) = (self.scales.len() / LANES, self.scales.len() % LANES);
        self.weights.resize((panel + 1) * self.width, [0; LANES]);
        // Finite magnitudes are ordered as their bits are, and integers can be compared in vectors.
        let largest = row.clone().map(|weight| weight.abs().to_bits()).max();
        let scale = largest.map_or(0.0, f32::from_bits) / f32::from(i16::MAX);
        let inverse = scale.max(f32::MIN_POSITIVE).recip();
        for (entry, weight) in self.weights[panel * self.width..].iter_mut().zip(row) {
            entry[lane] = (weight * inverse + ROUNDER).to_bits() as i16;
        }
        self.scales.push(scale);
    }

    /// One row of the matrix, as an embedding.
    pub fn row(&self, index: usize) -> impl Iterator<Item = f32> {
        let panel = self.weights[index / LANES * self.width..][..self.width].iter();
        panel.map(move |entry| f32::from(entry[index % LANES]) * self.scales[index])
    }

    /// The product with each of the `vectors`, which lie end to end. So do the results.
    pub fn apply(&self, vectors: &[f32]) -> Vec<f32> {
        let (count, rows) = (vectors.len() / self.width, self.scales.len());
        let mut sums = vec![[0.0; LANES]; rows.div_ceil(LANES) * count];
        let panels = VALUES_PER_TASK.div_ceil(LANES * self.width).max(4);
        let tasks =
            sums.par_chunks_mut(panels * count).zip(self.weights.par_chunks(panels * self.width));
        tasks.for_each(|(sums, weights)| {
            Arch::new().dispatch(Product { weights, vectors, width: self.width, sums });
        });
        let mut results = vec![0.0; count * rows];
        for (index, result) in results.chunks_mut(rows).enumerate() {
            let panels = sums[index..].iter().step_by(count).zip(self.scales.chunks(LANES));
            for (result, (sums, scales)) in result.chunks_mut(LANES).zip(panels) {
                let scaled = sums.iter().zip(scales).map(|(sum, scale)| sum * scale);
                result.iter_mut().zip(scaled).for_each(|(result, value)| *result = value);
            }
            result.iter_mut().zip(&self.bias).for_each(|(value, bias)| *value += bias);
        }
        results
    }
}

/// Whole panels times all the vectors. `sums` has an entry for each vector of each panel.
struct Product<'a> {
    weights: &'a [[i16; LANES]],
    vectors: &'a [f32],
    width: usize,
    sums: &'a mut [[f32; LANES]],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { weights, vectors, width, sums } = self;
        for (panel, sums) in weights.chunks(width).zip(sums.chunks_mut(vectors.len() / width)) {
            for (vectors, sums) in vectors.chunks(GROUP * width).zip(sums.chunks_mut(GROUP)) {
                match sums.len() {
                    1 => sums.copy_from_slice(&tile::<S, 1>(simd, panel, vectors)),
                    2 => sums.copy_from_slice(&tile::<S, 2>(simd, panel, vectors)),
                    3 => sums.copy_from_slice(&tile::<S, 3>(simd, panel, vectors)),
                    4 => sums.copy_from_slice(&tile::<S, 4>(simd, panel, vectors)),
                    _ => sums.copy_from_slice(&tile::<S, GROUP>(simd, panel, vectors)),
                }
            }
        }
    }
}

#[inline(always)]
fn tile<S: Simd, const COUNT: usize>(
    simd: S,
    panel: &[[i16; LANES]],
    vectors: &[f32],
) -> [[f32; LANES]; COUNT] {
    let vectors: [_; COUNT] = std::array::from_fn(|at| &vectors[at * panel.len()..][..panel.len()]);
    let mut sums = [[0.0; LANES]; COUNT];
    for (column, entry) in panel.iter().enumerate() {
        let mut floats = [0.0; LANES];
        for lane in 0..LANES {
            floats[lane] = f32::from(entry[lane]);
        }
        for index in 0..COUNT {
            let value = simd.splat_f32s(vectors[index][column]);
            let (sums, weights) =
                (S::as_mut_simd_f32s(&mut sums[index]).0, S::as_simd_f32s(&floats).0);
            for (sum, &weight) in sums.iter_mut().zip(weights) {
                *sum = simd.mul_add_e_f32s(weight, value, *sum);
            }
        }
    }
    sums
}

#[test]
fn products_are_right_for_any_shape_and_count() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    for (rows, width, count) in [(1, 1, 1), (33, 7, 2), (64, 1500, 5), (5000, 64, 13)] {
        let (weights, vectors) = (draw(rows * width), draw(count * width));
        let columns: Vec<_> =
            (0..rows * width).map(|at| weights[at % rows * width + at / rows]).collect();
        for matrix in [Packed::of_rows(&weights, width), Packed::of_columns(&columns, rows)] {
            for (at, got) in matrix.apply(&vectors).into_iter().enumerate() {
                let (row, vector) =
                    (&weights[at % rows * width..][..width], &vectors[at / rows * width..]);
                let expected: f32 = row.iter().zip(vector).map(|(a, b)| a * b).sum();
                assert!((got - expected).abs() < 1e-3, "{got} is not {expected}");
            }
        }
    }
}
