//! Products in pairs of 16-bit integers, which a CPU multiplies up to twice as fast as floats.
//!
//! Each segment is scaled to a Euclidean length of `NORM`. No dot product of two can then leave 32
//! bits, and rounding moves a segment by at most 0.025% of its length, half of what `F16` can.

use super::floats::{read_row, transpose_words};
use super::prefetch::next_records;
use super::{Arithmetic, Prefetch, Rows, SEGMENT, Sums, VECTORS, slot};
use crate::simd::math::{SUM, reduce};
use crate::simd::{MAX_LANES, Simd};

const NORM: f32 = 32_000.0;
/// The word of a record or a panel that holds the scale.
pub const SCALE: usize = SEGMENT / 2;

pub struct Pairs;

/// The scale of values whose squares have this sum, and its inverse.
#[inline(always)]
pub fn scale_of<S: Simd>(s: S, squares: S::Vector) -> (S::Vector, S::Vector) {
    // The small addition covers squares that are too small for a float.
    let norm = s.sqrt(s.add(squares, s.splat(1e-30)));
    (s.mul(norm, s.splat(1.0 / NORM)), s.div(s.splat(NORM), norm))
}

impl Arithmetic for Pairs {
    const RECORD: usize = SCALE + MAX_LANES;

    #[inline(always)]
    fn prepare<S: Simd>(s: S, values: &[f32; SEGMENT], record: &mut [f32]) {
        let (record, mut squares) = (&mut record[..Self::RECORD], [s.zero(); 4]);
        for index in 0..SEGMENT / S::LANES {
            let vector = s.load(&values[index * S::LANES..]);
            squares[index % 4] = s.mul_add(vector, vector, squares[index % 4]);
        }
        let squares = s.add(s.add(squares[0], squares[1]), s.add(squares[2], squares[3]));
        let (scale, inverse) = scale_of(s, reduce::<S, SUM>(s, squares));
        for index in 0..SCALE / S::LANES {
            let from = &values[2 * index * S::LANES..];
            let (low, high) =
                (s.mul(s.load(from), inverse), s.mul(s.load(&from[S::LANES..]), inverse));
            s.store_i16(
                &mut record[index * S::LANES..],
                [s.round_to_int(low), s.round_to_int(high)],
            );
        }
        s.store(&mut record[SCALE..], scale);
    }

    #[inline(always)]
    fn pack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        let (panel, spare) = panel.split_at_mut(slot::<S>(SEGMENT, 0));
        let (values, records) = spare.split_first_chunk_mut().expect("a panel has room to spare");
        values[rows.length..].fill(0.0);
        for vector in 0..VECTORS {
            for lane in 0..S::LANES {
                ahead.step(s);
                read_row(s, rows, vector * S::LANES + lane, &mut values[..rows.length]);
                Self::prepare(s, values, &mut records[lane * Self::RECORD..]);
            }
            transpose_words(s, records, Self::RECORD, 0..rows.length.div_ceil(2), panel, vector);
            transpose_words(s, records, Self::RECORD, SCALE..SCALE + 1, panel, vector);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const COLUMNS: usize>(
        s: S,
        panel: &[f32],
        records: &[f32],
        length: usize,
        ahead: &mut Prefetch,
    ) -> Sums<S, COLUMNS> {
        let (panel, records) =
            (&panel[..slot::<S>(SCALE + 1, 0)], &records[..COLUMNS * Self::RECORD]);
        let mut sums = [[s.zero(); VECTORS]; COLUMNS];
        for _ in 0..Prefetch::STEPS / 2 {
            ahead.step(s);
        }
        for quad in 0..length.min(SEGMENT).div_ceil(8) {
            next_records(s, records, quad, SEGMENT / 8);
            for index in 0..4 {
                let word = 4 * quad + index;
                for column in 0..COLUMNS {
                    let input = s.splat(records[column * Self::RECORD + word]);
                    for vector in 0..VECTORS {
                        let weights = s.load(&panel[slot::<S>(word, vector)..]);
                        sums[column][vector] = s.dot_pairs(sums[column][vector], weights, input);
                    }
                }
            }
        }
        for column in 0..COLUMNS {
            let scale = s.splat(records[column * Self::RECORD + SCALE]);
            for vector in 0..VECTORS {
                let scale = s.mul(scale, s.load(&panel[slot::<S>(SCALE, vector)..]));
                sums[column][vector] = s.mul(s.to_float(sums[column][vector]), scale);
            }
        }
        sums
    }
}
