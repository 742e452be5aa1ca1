//! Products of quantized weights where there is no product of bytes. Their panels are widened to
//! those of [`Pairs`].

use std::marker::PhantomData;

use super::pairs::{Pairs, SCALE, scale_of};
use super::unpack::{Blocks, MINIMUMS, SCALES};
use super::{Arithmetic, Prefetch, Rows, SEGMENT, Sums, VECTORS, slot};
use crate::simd::Simd;

pub struct Widened<B>(PhantomData<B>);

impl<B: Blocks> Arithmetic for Widened<B> {
    const RECORD: usize = Pairs::RECORD;

    #[inline(always)]
    fn prepare<S: Simd>(s: S, values: &[f32; SEGMENT], record: &mut [f32]) {
        Pairs::prepare(s, values, record);
    }

    #[inline(always)]
    fn pack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        let (panel, spare) = panel.split_at_mut(slot::<S>(SCALE + 1, 0));
        let (bytes, values) = spare.split_at_mut(slot::<S>(SCALES + 16, 0));
        let values = &mut values[..rows.length * S::LANES];
        for vector in 0..VECTORS {
            let rows = Rows { bytes: &rows.bytes[vector * S::LANES * rows.stride..], ..rows };
            B::unpack(s, rows, bytes, ahead);
            let (scale, inverse) = scale_of(s, Self::dequantize(s, bytes, values));
            let words = panel.chunks_exact_mut(slot::<S>(1, 0));
            for (pair, word) in values.chunks_exact(2 * S::LANES).zip(words) {
                let low = s.round_to_int(s.mul(s.load(pair), inverse));
                let high = s.round_to_int(s.mul(s.load(&pair[S::LANES..]), inverse));
                let both = s.or(s.field(low, 0, 0xFFFF), s.shift_left(high, 16));
                s.store(&mut word[slot::<S>(0, vector)..], both);
            }
            s.store(&mut panel[slot::<S>(SCALE, vector)..], scale);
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
        Pairs::tile(s, panel, records, length, ahead)
    }
}

impl<B: Blocks> Widened<B> {
    /// Fills `values` with a vector for each weight of a row, and returns the sums of their squares.
    #[inline(always)]
    fn dequantize<S: Simd>(s: S, bytes: &[f32], values: &mut [f32]) -> S::Vector {
        let mut squares = [s.zero(); 4];
        for (group, values) in values.chunks_exact_mut(B::GROUP * S::LANES).enumerate() {
            let scale = s.load(&bytes[slot::<S>(SCALES + group, 0)..]);
            let minimum = match B::HAS_MINIMUMS {
                true => s.load(&bytes[slot::<S>(MINIMUMS + group, 0)..]),
                false => s.mul(scale, s.splat(-B::OFFSET)),
            };
            for (word, values) in values.chunks_exact_mut(4 * S::LANES).enumerate() {
                let word = s.load(&bytes[slot::<S>(group * B::GROUP / 4 + word, 0)..]);
                for byte in 0..4 {
                    let value = s.mul_add(s.to_float(s.field(word, 8 * byte, 255)), scale, minimum);
                    squares[byte] = s.mul_add(value, value, squares[byte]);
                    s.store(&mut values[byte * S::LANES..], value);
                }
            }
        }
        s.add(s.add(squares[0], squares[1]), s.add(squares[2], squares[3]))
    }
}
