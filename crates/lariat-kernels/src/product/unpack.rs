//! Unpacks each quantized format into a panel of unsigned bytes and their scales.
//!
//! The stored bytes are transposed first, so that every later step works on all rows at once.

use super::{Prefetch, Rows, SEGMENT, slot};
use crate::simd::Simd;

/// The word of a panel at which the scales start.
pub const SCALES: usize = SEGMENT / 4;
/// The same for what is added to each group's weights, in a format that has that.
pub const MINIMUMS: usize = SCALES + 8;
const NIBBLES: u32 = 0x0F0F_0F0F;

/// A format in which a weight is `scale * (byte - OFFSET) + minimum`.
pub trait Blocks {
    const OFFSET: f32;
    /// The weights that share a scale.
    const GROUP: usize = 32;
    const HAS_MINIMUMS: bool = false;
    /// How many words' products can be added in 16 bits: 32,767 over 2 * 127 times the largest byte.
    const WORDS_IN_16_BITS: usize;

    /// Fills one vector of a panel.
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch);
}

impl Rows<'_> {
    #[inline(always)]
    fn words<S: Simd>(&self, s: S, offset: usize) -> [S::Vector; 4] {
        s.load_transposed(&self.bytes[offset..], self.stride)
    }

    /// One F16 of each row. It reads the 16 bytes from there.
    #[inline(always)]
    fn f16<S: Simd>(&self, s: S, offset: usize) -> S::Vector {
        s.low_f16(self.words(s, offset)[0])
    }
}

/// An F16 scale and 32 signed bytes.
pub struct Q8_0;

impl Blocks for Q8_0 {
    const OFFSET: f32 = 128.0;
    const WORDS_IN_16_BITS: usize = 1;

    #[inline(always)]
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        for block in 0..rows.length.min(SEGMENT) / 32 {
            ahead.step(s);
            s.store(&mut panel[slot::<S>(SCALES + block, 0)..], rows.f16(s, 34 * block));
            for half in 0..2 {
                let words = rows.words(s, 34 * block + 2 + 16 * half);
                for index in 0..4 {
                    let unsigned = s.xor(words[index], s.splat_bits(0x8080_8080));
                    s.store(&mut panel[slot::<S>(8 * block + 4 * half + index, 0)..], unsigned);
                }
            }
        }
    }
}

/// An F16 scale and 16 bytes, whose low nibbles are the first 16 weights.
pub struct Q4_0;

impl Blocks for Q4_0 {
    const OFFSET: f32 = 8.0;
    const WORDS_IN_16_BITS: usize = 8;

    #[inline(always)]
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        for block in 0..rows.length.min(SEGMENT) / 32 {
            ahead.step(s);
            s.store(&mut panel[slot::<S>(SCALES + block, 0)..], rows.f16(s, 18 * block));
            let words = rows.words(s, 18 * block + 2);
            for index in 0..8 {
                let nibbles = s.field(words[index % 4], index / 4 * 4, NIBBLES);
                s.store(&mut panel[slot::<S>(8 * block + index, 0)..], nibbles);
            }
        }
    }
}

/// The same with 32 fifth bits after the scale. It stands in for Q4_K where rows are no multiple of 256.
pub struct Q5_0;

impl Blocks for Q5_0 {
    const OFFSET: f32 = 16.0;
    const WORDS_IN_16_BITS: usize = 4;

    #[inline(always)]
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        for block in 0..rows.length.min(SEGMENT) / 32 {
            ahead.step(s);
            let (start, words) = (rows.words(s, 22 * block), rows.words(s, 22 * block + 6));
            s.store(&mut panel[slot::<S>(SCALES + block, 0)..], s.low_f16(start[0]));
            let fifths = s.or(s.shift_right(start[0], 16), s.shift_left(start[1], 16));
            for index in 0..8 {
                // Four copies of four bits, seven places apart, put one bit at the same place in each byte.
                let bits = s.field(fifths, 4 * index, 15);
                let bits = s.or(s.shift_left(bits, 4), s.shift_left(bits, 18));
                let bits = s.and(s.or(bits, s.shift_left(bits, 7)), s.splat_bits(0x1010_1010));
                let bytes = s.or(s.field(words[index % 4], index / 4 * 4, NIBBLES), bits);
                s.store(&mut panel[slot::<S>(8 * block + index, 0)..], bytes);
            }
        }
    }
}

/// Q4_K and Q5_K: two F16 factors, 12 bytes of 6-bit scales and minimums, for Q5_K 32 bytes of fifth
/// bits, and then 32 bytes of nibbles for every two groups.
pub struct WithMinimums<const BITS: usize>;

impl<const BITS: usize> Blocks for WithMinimums<BITS> {
    const OFFSET: f32 = 0.0;
    const HAS_MINIMUMS: bool = true;
    const WORDS_IN_16_BITS: usize = 128 >> BITS;

    #[inline(always)]
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        let [factors, scales, minimums, nibbles] = rows.words(s, 0);
        let minimum_factor = s.xor(s.low_f16(s.shift_right(factors, 16)), s.splat(-0.0));
        for (first, factor, packed, shift) in
            [(SCALES, s.low_f16(factors), scales, 0), (MINIMUMS, minimum_factor, minimums, 4)]
        {
            // The last four have a nibble each, and the top two bits of the first four's bytes.
            let later = s.or(s.field(nibbles, shift, NIBBLES), s.field(packed, 2, 0x3030_3030));
            for group in 0..8 {
                let whole = s.field(if group < 4 { packed } else { later }, group % 4 * 8, 63);
                s.store(
                    &mut panel[slot::<S>(first + group, 0)..],
                    s.mul(s.to_float(whole), factor),
                );
            }
        }
        for half in 0..2 {
            let mut fifths = if BITS == 5 { rows.words(s, 16 + 16 * half) } else { [s.zero(); 4] };
            for pair in 0..4 {
                ahead.step(s);
                let words = rows.words(s, 16 + 32 * (BITS - 4 + pair) + 16 * half);
                for index in 0..4 {
                    for high in 0..2 {
                        let mut bytes = s.field(words[index], 4 * high, NIBBLES);
                        if BITS == 5 {
                            let fifth = s.shift_left(fifths[index], 4 - high);
                            bytes = s.or(bytes, s.and(fifth, s.splat_bits(0x1010_1010)));
                        }
                        let word = 16 * pair + 8 * high + 4 * half + index;
                        s.store(&mut panel[slot::<S>(word, 0)..], bytes);
                    }
                    fifths[index] = s.shift_right(fifths[index], 2);
                }
            }
        }
    }
}

/// 128 bytes of nibbles, 64 bytes of the two high bits, 16 signed scales and an F16 factor.
pub struct Q6K;

impl Blocks for Q6K {
    const OFFSET: f32 = 32.0;
    const GROUP: usize = 16;
    const WORDS_IN_16_BITS: usize = 2;

    #[inline(always)]
    fn unpack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch) {
        // A signed byte is read from the top of its lane, where it is 2^24 times as large.
        let factor = s.low_f16(s.shift_right(rows.words(s, 194)[3], 16));
        let (factor, scales) = (s.mul(factor, s.splat(1.0 / 16_777_216.0)), rows.words(s, 192));
        for group in 0..16 {
            let top = s
                .and(s.shift_left(scales[group / 4], 24 - group % 4 * 8), s.splat_bits(0xFF << 24));
            s.store(&mut panel[slot::<S>(SCALES + group, 0)..], s.mul(s.to_float(top), factor));
        }
        for part in 0..4 {
            let (side, half) = (part / 2, part % 2);
            let high = rows.words(s, 128 + 16 * part);
            for odd in 0..2 {
                ahead.step(s);
                let low = rows.words(s, 64 * side + 32 * odd + 16 * half);
                for index in 0..8 {
                    let (quarter, at) = (index / 4 * 2 + odd, index % 4);
                    let top = s.shift_left(s.field(high[at], 2 * quarter, 0x0303_0303), 4);
                    let bytes = s.or(s.field(low[at], index / 4 * 4, NIBBLES), top);
                    s.store(
                        &mut panel[slot::<S>(32 * side + 8 * quarter + 4 * half + at, 0)..],
                        bytes,
                    );
                }
            }
        }
    }
}
