//! Loops that the compiler turns into vector code, for instructions that are chosen at run time.

use candle_core::{CpuStorage, InplaceOp1, Layout, Result, Tensor, bail};

/// A float sum cannot be reordered, so a loop keeps this many of them side by side.
const LANES: usize = 32;

/// Compiles `$body`, and all that is inlined into it, once for each set of vector instructions.
macro_rules! vectorized {
    ($body:expr) => {
        $crate::network::kernels::dispatch(
            #[inline(always)]
            || $body,
        )
    };
}
pub(super) use vectorized;

/// The bound matters: any other closure is called through a shim that is compiled only once.
#[inline(always)]
pub fn dispatch(body: impl FnOnce()) {
    pulp::Arch::new().dispatch(body);
}

#[inline(always)]
pub fn dot<T: Copy + Into<f32>>(left: &[T], right: &[f32]) -> f32 {
    let ((left, left_rest), (right, right_rest)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane].into() * right[lane];
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, right)| left.into() * right);
    halve(sums, |a, b| a + b) + rest.sum::<f32>()
}

/// Replaces `values` with the softmax of `scale * values`.
pub fn softmax(values: &mut [f32], scale: f32) {
    vectorized!({
        let highest = reduce(values, f32::NEG_INFINITY, |a, b| if a > b { a } else { b });
        for value in values.iter_mut() {
            *value = exp((*value - highest) * scale);
        }
        let share = reduce(values, 0.0, |a, b| a + b).recip();
        for value in values.iter_mut() {
            *value *= share;
        }
    });
}

/// The exact GELU, with the error function of Abramowitz and Stegun 7.1.26, good to 1.5e-7.
fn gelu(values: &mut [f32]) {
    vectorized!(for value in values.iter_mut() {
        let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
        let t = 1.0 / (1.0 + 0.327_591_1 * x);
        let series = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
        let tail = 0.5 * polynomial(series, t) * exp(-x * x);
        *value *= if *value < 0.0 { tail } else { 1.0 - tail };
    });
}

/// For `x` of at most 0. What is too small to matter becomes 0, since subnormal numbers are slow.
#[inline(always)]
fn exp(x: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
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

#[inline(always)]
fn reduce(values: &[f32], identity: f32, join: impl Fn(f32, f32) -> f32 + Copy) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [identity; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = join(lanes[lane], chunk[lane]);
        }
    }
    rest.iter().copied().fold(halve(lanes, join), join)
}

#[inline(always)]
fn halve(mut lanes: [f32; LANES], join: impl Fn(f32, f32) -> f32) -> f32 {
    for width in [16, 8, 4, 2, 1] {
        for lane in 0..width {
            lanes[lane] = join(lanes[lane], lanes[lane + width]);
        }
    }
    lanes[0]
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
            Self::Gelu => gelu(row),
            Self::Softmax { scale } => softmax(row, scale),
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
        assert!((dot(&values, &values) / squares - 1.0).abs() < 1e-5);
    }
    Ok(())
}
