//! Keeps a core's multipliers busy with no other work, to measure the most that a kernel could do.

use std::hint::black_box;

use crate::Level;
use crate::simd::{Simd, compiled, with_simd};

const SUMS: usize = 12;

/// What a kernel multiplies.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Operand {
    Bytes = 4,
    Pairs = 2,
    Floats = 1,
}

/// Returns how many multiply-adds it did.
pub fn multiply_registers(level: Level, operand: Operand, rounds: usize) -> usize {
    with_simd!(level, s => match operand {
        Operand::Bytes => compiled!(s, repeat(s, Operand::Bytes, rounds)),
        Operand::Pairs => compiled!(s, repeat(s, Operand::Pairs, rounds)),
        Operand::Floats => compiled!(s, repeat(s, Operand::Floats, rounds)),
    });
    rounds * SUMS * level.0.lanes() * operand as usize
}

#[inline(always)]
fn repeat<S: Simd>(s: S, operand: Operand, rounds: usize) {
    let (factor, mut sums) = (black_box(s.zero()), black_box([s.zero(); SUMS]));
    for _ in 0..rounds {
        for index in 0..SUMS {
            // Where the addition is an instruction of its own, a fixed product would be made only once.
            let sum = sums[index];
            let other = if S::HAS_BYTE_DOT { factor } else { sum };
            sums[index] = match operand {
                Operand::Bytes => s.dot_bytes(sum, other, factor),
                Operand::Pairs => s.dot_pairs(sum, other, factor),
                Operand::Floats => s.mul_add(sum, factor, sum),
            };
        }
    }
    black_box(sums);
}
