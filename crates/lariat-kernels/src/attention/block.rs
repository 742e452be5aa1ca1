//! The arithmetic of one block of keys for a tile of queries, with a query in each lane.

use crate::simd::Simd;
use crate::simd::math::exp2;

/// The keys, or the values' elements, whose sums are in registers together.
pub const WIDE: usize = 4;

/// The dot products of each key with the queries.
#[inline(always)]
pub fn score<S: Simd, const VECTORS: usize>(
    s: S,
    queries: &[f32],
    keys: &[f32],
    stride: usize,
    count: usize,
    scores: &mut [f32],
) {
    let lanes = VECTORS * S::LANES;
    let width = queries.len() / lanes;
    for first in (0..count).step_by(WIDE) {
        let mut rows = [keys; WIDE];
        for key in 0..WIDE {
            rows[key] = &keys[(first + key) * stride..][..width];
        }
        let mut sums = [[s.zero(); VECTORS]; WIDE];
        for (at, queries) in (0..width).zip(queries.chunks_exact(lanes)) {
            for key in 0..WIDE {
                add_scaled(s, &mut sums[key], queries, rows[key][at]);
            }
        }
        let to = &mut scores[first * lanes..][..WIDE * lanes];
        for index in 0..WIDE * VECTORS {
            s.store(&mut to[index * S::LANES..], sums[index / VECTORS][index % VECTORS]);
        }
    }
}

/// Turns scores into weights. It returns what the earlier sums must be multiplied by.
#[inline(always)]
pub fn weigh<S: Simd, const VECTORS: usize>(
    s: S,
    scores: &mut [f32],
    highest: &mut [f32],
    totals: &mut [f32],
) -> [S::Vector; VECTORS] {
    let (mut tops, mut kept, mut sums) =
        ([s.zero(); VECTORS], [s.zero(); VECTORS], [s.zero(); VECTORS]);
    for vector in 0..VECTORS {
        tops[vector] = s.load(&highest[vector * S::LANES..]);
    }
    for scores in scores.chunks_exact(VECTORS * S::LANES) {
        for vector in 0..VECTORS {
            tops[vector] = s.max(s.load(&scores[vector * S::LANES..]), tops[vector]);
        }
    }
    for scores in scores.chunks_exact_mut(VECTORS * S::LANES) {
        for vector in 0..VECTORS {
            let scores = &mut scores[vector * S::LANES..];
            let weights = exp2(s, s.sub(s.load(scores), tops[vector]));
            sums[vector] = s.add(sums[vector], weights);
            s.store(scores, weights);
        }
    }
    for vector in 0..VECTORS {
        let (highest, totals) =
            (&mut highest[vector * S::LANES..], &mut totals[vector * S::LANES..]);
        kept[vector] = exp2(s, s.sub(s.load(highest), tops[vector]));
        s.store(highest, tops[vector]);
        s.store(totals, s.mul_add(s.load(totals), kept[vector], sums[vector]));
    }
    kept
}

/// Adds the weighted values to what is kept of the sums.
#[inline(always)]
pub fn mix<S: Simd, const VECTORS: usize>(
    s: S,
    weights: &[f32],
    values: &[f32],
    stride: usize,
    kept: [S::Vector; VECTORS],
    sums: &mut [f32],
) {
    let lanes = VECTORS * S::LANES;
    for (part, sums) in sums.chunks_exact_mut(WIDE * lanes).enumerate() {
        let mut added = [[s.zero(); VECTORS]; WIDE];
        for (key, weights) in weights.chunks_exact(lanes).enumerate() {
            let values = &values[key * stride + part * WIDE..][..WIDE];
            for at in 0..WIDE {
                add_scaled(s, &mut added[at], weights, values[at]);
            }
        }
        for index in 0..WIDE * VECTORS {
            let (to, vector) = (&mut sums[index * S::LANES..], index % VECTORS);
            s.store(to, s.mul_add(s.load(to), kept[vector], added[index / VECTORS][vector]));
        }
    }
}

#[inline(always)]
fn add_scaled<S: Simd, const VECTORS: usize>(
    s: S,
    sums: &mut [S::Vector; VECTORS],
    lanes: &[f32],
    by: f32,
) {
    for vector in 0..VECTORS {
        sums[vector] = s.mul_add(s.load(&lanes[vector * S::LANES..]), s.splat(by), sums[vector]);
    }
}
