//! Functions of vectors, and reductions across their lanes.

use std::f32::consts::{FRAC_1_PI, FRAC_1_SQRT_2, LOG2_E};

use super::Simd;

/// Adding this rounds to a whole number, and leaves that in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// The coefficients are from the highest power down.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(s: S, coefficients: [f32; N], x: S::Vector) -> S::Vector {
    let mut sum = s.splat(coefficients[0]);
    for index in 1..N {
        sum = s.mul_add(sum, x, s.splat(coefficients[index]));
    }
    sum
}

/// 2 to the power of at most 0. Below 2^-60 it is 0, since subnormal numbers are slow.
#[inline(always)]
pub fn exp2<S: Simd>(s: S, x: S::Vector) -> S::Vector {
    let rounder = s.splat(ROUNDER + 127.0);
    let rounded = s.add(x, rounder);
    let rest = s.sub(x, s.sub(rounded, rounder));
    // A least-squares fit between -1/2 and 1/2, good to 2e-7.
    let fit = [0.001_321_867_7, 0.009_671_708, 0.055_508_93, 0.240_222_38, 0.693_146_9, 1.0];
    s.zero_if_less(x, s.splat(-60.0), s.mul(polynomial(s, fit, rest), s.shift_left(rounded, 23)))
}

#[inline(always)]
pub fn tanh<S: Simd>(s: S, x: S::Vector) -> S::Vector {
    let (one, small) = (s.splat(1.0), exp2(s, s.mul(s.abs(x), s.splat(-2.0 * LOG2_E))));
    s.or(s.div(s.sub(one, small), s.add(one, small)), s.and(x, s.splat(-0.0)))
}

/// GELU in its approximation by the hyperbolic tangent.
#[inline(always)]
pub fn gelu_tanh<S: Simd>(s: S, x: S::Vector) -> S::Vector {
    let inner = s.mul(x, polynomial(s, [0.797_884_6 * 0.044_715, 0.797_884_6], s.mul(x, x)));
    let half = s.mul(x, s.splat(0.5));
    s.mul_add(half, tanh(s, inner), half)
}

/// The exact GELU, with the error function of Abramowitz and Stegun 7.1.26, good to 1.5e-7.
#[inline(always)]
pub fn gelu_erf<S: Simd>(s: S, x: S::Vector) -> S::Vector {
    let (one, size) = (s.splat(1.0), s.abs(x));
    let t = s.div(one, s.mul_add(size, s.splat(0.327_591_1 * FRAC_1_SQRT_2), one));
    let series = [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6, 0.0];
    let tail = s.mul(polynomial(s, series, t), exp2(s, s.mul(s.mul(x, x), s.splat(-0.5 * LOG2_E))));
    s.mul_add(s.mul(size, s.splat(-0.5)), tail, s.max(s.zero(), x))
}

/// The square of the sine, for angles below a million.
#[inline(always)]
pub fn sin_squared<S: Simd>(s: S, x: S::Vector) -> S::Vector {
    let turns = s.sub(s.mul_add(x, s.splat(FRAC_1_PI), s.splat(ROUNDER)), s.splat(ROUNDER));
    // The second step takes off what the nearest float lacks of pi.
    let rest = s.mul_add(turns, s.splat(-std::f32::consts::PI), x);
    let rest = s.mul_add(turns, s.splat(8.742_278e-8), rest);
    let taylor =
        [-1.0 / 39_916_800.0, 1.0 / 362_880.0, -1.0 / 5040.0, 1.0 / 120.0, -1.0 / 6.0, 1.0];
    let sine = s.mul(rest, polynomial(s, taylor, s.mul(rest, rest)));
    s.mul(sine, sine)
}

pub const SUM: bool = false;
pub const MAX: bool = true;

#[inline(always)]
fn combine<S: Simd, const HOW: bool>(s: S, a: S::Vector, b: S::Vector) -> S::Vector {
    let [even, odd] = s.unzip(a, b);
    if HOW == MAX { s.max(even, odd) } else { s.add(even, odd) }
}

/// Reduces each of `count` vectors to one lane of the result. `count` is a power of two up to the
/// number of lanes, and the further lanes repeat the result.
#[inline(always)]
pub fn reduce_each<S: Simd, const HOW: bool>(
    s: S,
    vectors: &mut [S::Vector],
    count: usize,
) -> S::Vector {
    for step in 1..=S::LANES.ilog2() {
        if count >> step == 0 {
            vectors[0] = combine::<S, HOW>(s, vectors[0], vectors[0]);
        }
        for index in 0..count >> step {
            vectors[index] = combine::<S, HOW>(s, vectors[2 * index], vectors[2 * index + 1]);
        }
    }
    vectors[0]
}

/// Reduces one vector, and gives the result in every lane.
#[inline(always)]
pub fn reduce<S: Simd, const HOW: bool>(s: S, vector: S::Vector) -> S::Vector {
    reduce_each::<S, HOW>(s, &mut [vector], 1)
}
