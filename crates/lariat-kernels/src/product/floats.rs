//! Products in floats.

use std::ops::Range;

use super::{Arithmetic, Prefetch, Rows, SEGMENT, Sums, VECTORS, slot};
use crate::read::{read, with_format};
use crate::simd::Simd;

pub struct Floats;

#[inline(always)]
pub fn read_row<S: Simd>(s: S, rows: Rows, index: usize, to: &mut [f32]) {
    with_format!(rows.format, format => read(s, format, &rows.bytes[index * rows.stride..], to));
}

/// Moves words of one row for each lane into a vector of a panel, in fours.
#[inline(always)]
pub fn transpose_words<S: Simd>(
    s: S,
    rows: &[f32],
    stride: usize,
    words: Range<usize>,
    panel: &mut [f32],
    vector: usize,
) {
    for word in words.step_by(4) {
        let quad = s.load_transposed(bytemuck::cast_slice(&rows[word..]), 4 * stride);
        for index in 0..4 {
            s.store(&mut panel[slot::<S>(word + index, vector)..], quad[index]);
        }
    }
}

impl Arithmetic for Floats {
    const RECORD: usize = SEGMENT;

    #[inline(always)]
    fn prepare<S: Simd>(_: S, values: &[f32; SEGMENT], record: &mut [f32]) {
        record[..SEGMENT].copy_from_slice(values);
    }

    #[inline(always)]
    fn pack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        let (panel, spare) = panel.split_at_mut(slot::<S>(SEGMENT, 0));
        for vector in 0..VECTORS {
            for lane in 0..S::LANES {
                ahead.step(s);
                read_row(
                    s,
                    rows,
                    vector * S::LANES + lane,
                    &mut spare[lane * SEGMENT..][..rows.length],
                );
            }
            transpose_words(s, spare, SEGMENT, 0..rows.length, panel, vector);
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
        let (panel, records) = (&panel[..slot::<S>(SEGMENT, 0)], &records[..COLUMNS * SEGMENT]);
        let mut sums = [[s.zero(); VECTORS]; COLUMNS];
        for _ in 0..Prefetch::STEPS / 2 {
            ahead.step(s);
        }
        for word in 0..length.min(SEGMENT) {
            for column in 0..COLUMNS {
                let input = s.splat(records[column * SEGMENT + word]);
                for vector in 0..VECTORS {
                    let weights = s.load(&panel[slot::<S>(word, vector)..]);
                    sums[column][vector] = s.mul_add(weights, input, sums[column][vector]);
                }
            }
        }
        sums
    }
}
