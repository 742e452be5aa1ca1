//! A convolution in full precision, straight from the signal, with no packing.

use crate::Level;
use crate::simd::{MAX_LANES, Simd, compiled, with_simd};

/// Vectors of outputs that are made at once.
const VECTORS: usize = 3;

/// Rows of floats, and where in them the inputs of the first output lie.
#[derive(Debug, Clone, Copy)]
pub struct Signal<'a> {
    /// The rows, and after them at least [`SLACK`](Self::SLACK) floats that may be read.
    pub values: &'a [f32],
    /// The index in `values` for each weight of a filter. Output `t` reads `t` further on.
    pub offsets: &'a [usize],
}

impl Signal<'_> {
    /// Whole vectors are read, even for the last outputs.
    pub const SLACK: usize = VECTORS * MAX_LANES;
}

/// Applies each of `filters` to `signal` on this thread, and fills a row of `output` for each.
/// An output is summed in one order, however many are asked for.
///
/// # Panics
/// If the slices' lengths do not agree.
pub fn filter_bank(
    level: Level,
    signal: Signal,
    filters: &[f32],
    biases: &[f32],
    output: &mut [f32],
) {
    assert!(filters.len() == biases.len() * signal.offsets.len());
    with_simd!(level, simd => match level.0.lanes() {
        MAX_LANES => in_blocks::<_, 8>(simd, signal, filters, biases, output),
        _ => in_blocks::<_, 4>(simd, signal, filters, biases, output),
    });
}

/// `ROWS` filters at a time, which is as many as the registers hold sums for.
fn in_blocks<S: Simd, const ROWS: usize>(
    s: S,
    signal: Signal,
    filters: &[f32],
    biases: &[f32],
    output: &mut [f32],
) {
    let (count, whole) = (output.len() / biases.len(), biases.len() / ROWS * ROWS);
    compiled!(s, {
        for time in (0..count).step_by(VECTORS * S::LANES) {
            let signal = Signal { values: &signal.values[time..], ..signal };
            for first in (0..whole).step_by(ROWS) {
                let sums = block::<S, ROWS>(s, signal, filters, biases, first);
                for row in 0..ROWS {
                    store(s, &mut output[(first + row) * count..][time..count], sums[row]);
                }
            }
            for row in whole..biases.len() {
                let [sums] = block::<S, 1>(s, signal, filters, biases, row);
                store(s, &mut output[row * count..][time..count], sums);
            }
        }
    });
}

#[inline(always)]
fn block<S: Simd, const ROWS: usize>(
    s: S,
    signal: Signal,
    filters: &[f32],
    biases: &[f32],
    first: usize,
) -> [[S::Vector; VECTORS]; ROWS] {
    let length = signal.offsets.len();
    let (mut sums, mut rows) = ([[s.zero(); VECTORS]; ROWS], [&filters[..length]; ROWS]);
    for row in 0..ROWS {
        sums[row] = [s.splat(biases[first + row]); VECTORS];
        rows[row] = &filters[(first + row) * length..][..length];
    }
    for index in 0..length {
        let values = &signal.values[signal.offsets[index]..][..VECTORS * S::LANES];
        let mut inputs = [s.zero(); VECTORS];
        for vector in 0..VECTORS {
            inputs[vector] = s.load(&values[vector * S::LANES..]);
        }
        for row in 0..ROWS {
            let weight = s.splat(rows[row][index]);
            for vector in 0..VECTORS {
                sums[row][vector] = s.mul_add(weight, inputs[vector], sums[row][vector]);
            }
        }
    }
    sums
}

#[inline(always)]
fn store<S: Simd>(s: S, to: &mut [f32], sums: [S::Vector; VECTORS]) {
    for (to, sum) in to.chunks_mut(S::LANES).zip(sums) {
        s.store_some(to, sum);
    }
}
