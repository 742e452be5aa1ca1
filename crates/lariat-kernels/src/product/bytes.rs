//! Products of quantized weights, as unsigned bytes, and an input that is quantized to signed bytes.
//!
//! Every 32 values of the input have a scale. An integer sum starts from the bits of `ROUNDER`, so it
//! ends as the float `ROUNDER + sum` with no conversion, and one multiply-add both scales it and
//! takes `ROUNDER` off again.

use std::marker::PhantomData;
use std::sync::atomic::{Ordering, compiler_fence};

use super::prefetch::next_records;
use super::unpack::{Blocks, MINIMUMS, SCALES};
use super::{Arithmetic, Prefetch, Rows, SEGMENT, Sums, VECTORS, slot};
use crate::simd::Simd;
use crate::simd::math::{MAX, ROUNDER, SUM, reduce_each};

const BLOCKS: usize = SEGMENT / 32;
// A record is the bytes, and then these. Each is stored as a whole vector, over the start of the next.
/// What each sum starts from, which makes up for the weights' offset.
const STARTS: usize = SEGMENT / 4;
const INPUT_SCALES: usize = STARTS + 2 * BLOCKS;
/// Minus `ROUNDER` times the scale.
const CORRECTIONS: usize = INPUT_SCALES + BLOCKS;
/// The sum of each block's values.
const TOTALS: usize = CORRECTIONS + BLOCKS;

pub struct Bytes<B>(PhantomData<B>);

impl<B: Blocks> Arithmetic for Bytes<B> {
    const RECORD: usize = TOTALS + 2 * BLOCKS;

    #[inline(always)]
    fn prepare<S: Simd>(s: S, values: &[f32; SEGMENT], record: &mut [f32]) {
        let (record, mut largest) = (&mut record[..Self::RECORD], [s.zero(); BLOCKS]);
        for index in 0..SEGMENT / S::LANES {
            let (at, block) = (index * S::LANES, index * S::LANES / 32);
            largest[block] = s.max(largest[block], s.abs(s.load(&values[at..])));
        }
        let largest = reduce_each::<S, MAX>(s, &mut largest, BLOCKS);
        let scales = s.max(s.splat(1e-30), s.mul(largest, s.splat(1.0 / 127.0)));
        // Without its last two bits, a scale times `ROUNDER` is exact.
        let scales = s.and(scales, s.splat_bits(!3));
        let inverses = s.lanes(s.div(s.splat(1.0), scales));

        let mut totals = [s.zero(); 2 * BLOCKS];
        for quad in 0..SEGMENT / S::LANES / 4 {
            let mut rounded = [s.zero(); 4];
            for index in 0..4 {
                let at = (4 * quad + index) * S::LANES;
                let scaled = s.mul(s.load(&values[at..]), s.splat(inverses[at / 32]));
                rounded[index] = s.round_to_int(scaled);
                totals[at / B::GROUP] = s.add_int(totals[at / B::GROUP], rounded[index]);
            }
            s.store_i8(&mut record[quad * S::LANES..], rounded);
        }
        let (groups, mut total) = (SEGMENT / B::GROUP, s.zero());
        for index in 0..groups {
            totals[index] = s.to_float(totals[index]);
        }
        for part in 0..groups.div_ceil(S::LANES) {
            let first = part * S::LANES;
            total = reduce_each::<S, SUM>(s, &mut totals[first..], groups.min(S::LANES));
            s.store(
                &mut record[STARTS + first..],
                s.mul_add(total, s.splat(-B::OFFSET), s.splat(ROUNDER)),
            );
        }
        s.store(&mut record[INPUT_SCALES..], scales);
        s.store(&mut record[CORRECTIONS..], s.mul(scales, s.splat(-ROUNDER)));
        s.store(&mut record[TOTALS..], s.mul(scales, total));
    }

    #[inline(always)]
    fn pack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        for vector in 0..VECTORS {
            let rows = Rows { bytes: &rows.bytes[vector * S::LANES * rows.stride..], ..rows };
            let panel = &mut panel[slot::<S>(0, vector)..][..slot::<S>(SCALES + 2 * BLOCKS, 0)];
            B::unpack(s, rows, panel, ahead);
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
        let (weights, factors) =
            panel[..slot::<S>(SCALES + 2 * BLOCKS, 0)].split_at(slot::<S>(SCALES, 0));
        let records = &records[..COLUMNS * Self::RECORD];
        let mut sums = [[s.zero(); VECTORS]; COLUMNS];
        let groups = weights.chunks_exact(slot::<S>(B::GROUP / 4, 0));
        for (group, weights) in (0..length.min(SEGMENT) / B::GROUP).zip(groups) {
            let block = group * B::GROUP / 32;
            if (group * B::GROUP).is_multiple_of(32) {
                ahead.step(s);
                if COLUMNS > 4 {
                    next_records(s, records, block, BLOCKS);
                }
            }
            let mut dots = [[s.zero(); VECTORS]; COLUMNS];
            for column in 0..COLUMNS {
                dots[column] = [s.splat(records[column * Self::RECORD + STARTS + group]); VECTORS];
            }
            let inputs =
                &records[group * B::GROUP / 4..][..(COLUMNS - 1) * Self::RECORD + B::GROUP / 4];
            let dots = Self::dots::<S, COLUMNS>(s, dots, weights, inputs);
            // Loading the scales any sooner would push sums out of their registers.
            compiler_fence(Ordering::SeqCst);
            for column in 0..COLUMNS {
                let record = &records[column * Self::RECORD..];
                let scale = s.splat(record[INPUT_SCALES + block]);
                let correction = s.splat(record[CORRECTIONS + block]);
                for vector in 0..VECTORS {
                    let (sum, dot) = (&mut sums[column][vector], dots[column][vector]);
                    let weight_scale =
                        s.load(&factors[slot::<S>(group, 0)..][slot::<S>(0, vector)..]);
                    *sum = s.mul_add(s.mul_add(dot, scale, correction), weight_scale, *sum);
                    if B::HAS_MINIMUMS {
                        let minimum = s.load(
                            &factors[slot::<S>(group, 0)..][slot::<S>(MINIMUMS - SCALES, vector)..],
                        );
                        *sum = s.mul_add(minimum, s.splat(record[TOTALS + block]), *sum);
                    }
                }
            }
        }
        sums
    }
}

impl<B: Blocks> Bytes<B> {
    /// Adds the dot products over one group of values.
    #[inline(always)]
    fn dots<S: Simd, const COLUMNS: usize>(
        s: S,
        mut dots: Sums<S, COLUMNS>,
        panel: &[f32],
        records: &[f32],
    ) -> Sums<S, COLUMNS> {
        let words = B::GROUP / 4;
        let run = if S::HAS_BYTE_DOT { words } else { B::WORDS_IN_16_BITS };
        for part in 0..words / run {
            let mut sums = if S::HAS_BYTE_DOT { dots } else { [[s.zero(); VECTORS]; COLUMNS] };
            for index in 0..run {
                let word = part * run + index;
                for column in 0..COLUMNS {
                    let input = s.splat(records[column * Self::RECORD + word]);
                    for vector in 0..VECTORS {
                        let weights = s.load(&panel[slot::<S>(word, vector)..]);
                        sums[column][vector] = s.dot_bytes(sums[column][vector], weights, input);
                    }
                }
            }
            for column in 0..COLUMNS {
                for vector in 0..VECTORS {
                    let (dot, sum) = (&mut dots[column][vector], sums[column][vector]);
                    *dot = if S::HAS_BYTE_DOT {
                        sum
                    } else {
                        s.dot_pairs(*dot, sum, s.splat_bits(0x1_0001))
                    };
                }
            }
        }
        dots
    }
}
