//! The hot loops, compiled once for each set of vector instructions and chosen at run time.
//!
//! Everything that a kernel calls must be inlined, or it is compiled for the baseline CPU only.

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Tensor, bail};
use pulp::{Arch, Simd, WithSimd};

/// Adding this rounds to a whole number, and leaves that in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

pub enum Kernel<'a> {
    /// One query's attention to some `rows` of `keys` and `values`, which are as wide as it is.
    /// The result is added to `output`.
    Attend {
        query: &'a [f32],
        keys: &'a [f32],
        values: &'a [f32],
        rows: &'a [usize],
        heads: usize,
        output: &'a mut [f32],
    },
    /// The softmax of `scale * values`.
    Softmax {
        values: &'a mut [f32],
        scale: f32,
    },
    Gelu(&'a mut [f32]),
}

impl Kernel<'_> {
    pub fn run(self) {
        Arch::new().dispatch(self);
    }
}

impl WithSimd for Kernel<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self {
            Self::Attend { query, keys, values, rows, heads, output } => {
                let (width, mut weights) = (query.len() / heads, vec![0.0; rows.len()]);
                for (head, output) in output.chunks_mut(width).enumerate() {
                    let start = |row: usize| row * query.len() + head * width;
                    for (weight, &row) in weights.iter_mut().zip(rows) {
                        *weight =
                            dot(simd, &query[start(0)..][..width], &keys[start(row)..][..width]);
                    }
                    normalize(simd, &mut weights, super::attention::scale(width));
                    for (weight, &row) in weights.iter().zip(rows) {
                        for (sum, value) in output.iter_mut().zip(&values[start(row)..]) {
                            *sum += weight * value;
                        }
                    }
                }
            }
            Self::Softmax { values, scale } => normalize(simd, values, scale),
            Self::Gelu(values) => {
                for value in values {
                    *value = gelu(*value);
                }
            }
        }
    }
}

pub fn softmax(values: &mut [f32]) {
    Kernel::Softmax { values, scale: 1.0 }.run();
}

#[inline(always)]
fn dot<S: Simd>(simd: S, left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) = (S::as_simd_f32s(left), S::as_simd_f32s(right));
    let mut sums = simd.splat_f32s(0.0);
    for (&left, &right) in left.iter().zip(right) {
        sums = simd.mul_add_e_f32s(left, right, sums);
    }
    let rest = left_rest.iter().zip(right_rest).map(|(left, right)| left * right);
    simd.reduce_sum_f32s(sums) + rest.sum::<f32>()
}

#[inline(always)]
fn normalize<S: Simd>(simd: S, values: &mut [f32], scale: f32) {
    let ((vectors, rest), mut highest) = (S::as_simd_f32s(values), simd.splat_f32s(f32::MIN));
    for &vector in vectors {
        highest = simd.max_f32s(highest, vector);
    }
    let highest = rest.iter().copied().fold(simd.reduce_max_f32s(highest), f32::max);
    for value in values.iter_mut() {
        *value = exp((*value - highest) * scale);
    }
    let ((vectors, rest), mut sums) = (S::as_simd_f32s(values), simd.splat_f32s(0.0));
    for &vector in vectors {
        sums = simd.add_f32s(sums, vector);
    }
    let share = (simd.reduce_sum_f32s(sums) + rest.iter().sum::<f32>()).recip();
    for value in values {
        *value *= share;
    }
}

/// The exact GELU, with the error function of Abramowitz and Stegun 7.1.26, good to 1.5e-7.
#[inline(always)]
fn gelu(value: f32) -> f32 {
    let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let series = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
    let tail = 0.5 * polynomial(series, 1.0 / (1.0 + 0.327_591_1 * x)) * exp(-x * x);
    value * if value < 0.0 { tail } else { 1.0 - tail }
}

/// For `x` of at most 0. What is too small to matter becomes 0, since subnormal numbers are slow.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let twos = x * std::f32::consts::LOG2_E;
    let rounded = twos + ROUNDER;
    let rest = (twos - (rounded - ROUNDER)) * std::f32::consts::LN_2;
    let taylor = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];
    let bits = polynomial(taylor, rest).to_bits().wrapping_add(rounded.to_bits() << 23);
    if x > -40.0 { f32::from_bits(bits) } else { 0.0 }
}

/// The coefficients are from the highest power down.
#[inline(always)]
fn polynomial<const N: usize>(coefficients: [f32; N], x: f32) -> f32 {
    coefficients[1..].iter().fold(coefficients[0], |sum, coefficient| sum * x + coefficient)
}

/// A function of each row, applied in place.
pub enum Rowwise {
    Gelu,
    Softmax { scale: f32 },
}

impl Rowwise {
    pub fn apply(&self, tensor: Tensor) -> Result<Tensor> {
        tensor.inplace_op1(self).map(|()| tensor)
    }
}

impl InplaceOp1 for Rowwise {
    fn name(&self) -> &'static str {
        "rowwise"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(values), Some((start, end)), Some(&width)) =
            (storage, layout.contiguous_offsets(), layout.dims().last())
        else {
            bail!("the tensor is not contiguous rows of f32")
        };
        values[start..end].chunks_mut(width).for_each(|row| match *self {
            Self::Gelu => Kernel::Gelu(row).run(),
            Self::Softmax { scale } => Kernel::Softmax { values: row, scale }.run(),
        });
        Ok(())
    }
}

#[test]
fn kernels_agree_with_candle_at_any_length() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for length in [1, 31, 32, 33, 1500] {
        let values: Vec<f32> = (0..length).map(|_| random.f32() * 120.0 - 60.0).collect();
        let fresh = || Tensor::new(values.as_slice(), &candle_core::Device::Cpu);
        let gap = |a: Tensor, b: Tensor| (a - b)?.abs()?.max_all()?.to_scalar::<f32>();
        assert!(gap(Rowwise::Gelu.apply(fresh()?)?, fresh()?.gelu_erf()?)? < 1e-5);
        let expected = candle_nn::ops::softmax_last_dim(&(fresh()? * 0.5)?)?;
        assert!(gap(Rowwise::Softmax { scale: 0.5 }.apply(fresh()?)?, expected)? < 1e-5);
        let squares = fresh()?.sqr()?.sum_all()?.to_scalar::<f32>()?;
        assert!((dot(pulp::Scalar::new(), &values, &values) / squares - 1.0).abs() < 1e-5);
    }
    Ok(())
}
