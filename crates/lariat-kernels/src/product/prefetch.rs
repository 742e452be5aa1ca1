//! Fetches the next weights a few cache lines at a time, so that memory works while the core does.

use crate::simd::Simd;

/// A cursor over addresses.
#[derive(Clone, Copy, Default)]
pub struct Prefetch {
    pub next: usize,
    pub end: usize,
    /// The cache lines of one step.
    pub pace: usize,
}

impl Prefetch {
    /// Packing takes about this many steps for a segment, and a tile half as many.
    pub const STEPS: usize = 16;

    #[inline(always)]
    pub fn step<S: Simd>(&mut self, s: S) {
        if self.next < self.end {
            for _ in 0..self.pace {
                s.prefetch(self.next);
                self.next = self.next.wrapping_add(64);
            }
        }
    }
}

/// Fetches one of `parts` of the records that follow these, which the next tile reads.
#[inline(always)]
pub fn next_records<S: Simd>(s: S, records: &[f32], part: usize, parts: usize) {
    let lines = size_of_val(records).div_ceil(64 * parts);
    for line in 0..lines {
        s.prefetch_near(records.as_ptr_range().end.addr() + 64 * (part * lines + line));
    }
}
