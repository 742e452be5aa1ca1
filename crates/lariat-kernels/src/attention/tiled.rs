//! Attention for many queries, with one in each lane.
//!
//! A task takes a tile of queries of one head through the keys, a block at a time. The softmax then
//! never crosses lanes, and keys and values are read as they are stored.
#![allow(unsafe_code)]

use super::block::{WIDE, mix, score, weigh};
use super::{Attention, HIDDEN, split};
use crate::job::{Kernel, Plan, Task};
use crate::read::{read, with_format};
use crate::simd::{MAX_LANES, Simd, compiled};
use crate::{Format, Job, Level, Output, Tensor};

/// The keys of a block, whose scores stay in the L1 cache.
const KEYS: usize = 32;
const BLOCKS_BETWEEN_POLLS: usize = 32;

// What a tile's part of the mask holds for a block, as bits.
const SOME_SEEN: u32 = 1;
const SOME_BIASED: u32 = 2;

struct Tiled<'a> {
    inputs: Attention<'a>,
    output: Output<'a>,
    tile: usize,
    tiles: usize,
    blocks: usize,
    /// The widths of keys and values, rounded up to whole vectors.
    widths: [usize; 2],
}

/// Which queries a task has.
#[derive(Clone, Copy)]
struct Place {
    first: usize,
    count: usize,
    head: usize,
    batch: usize,
}

pub fn job<'a>(level: Level, inputs: Attention<'a>, output: Output<'a>) -> Job<'a> {
    let [_, queries, heads, batches] = inputs.queries.shape;
    // AVX2 has registers for only three vectors of sums.
    let tile = level.0.lanes() * if level.0.lanes() > 8 { 4 } else { 3 };
    let (tiles, blocks) = (queries.div_ceil(tile), inputs.keys.shape[1].div_ceil(KEYS));
    let widths = [inputs.keys, inputs.values].map(|rows| rows.shape[0].next_multiple_of(MAX_LANES));
    let kernel = Tiled { inputs, output, tile, tiles, blocks, widths };
    let plan = Plan {
        tasks: [0, tiles * batches, tiles * batches * heads],
        shared: tiles * batches * blocks,
        local: kernel.sizes().iter().sum(),
    };
    Job::new(level, plan, kernel)
}

impl Kernel for Tiled<'_> {
    fn run<S: Simd>(&self, s: S, task: Task) {
        let heads = if task.phase == 1 { 1 } else { self.inputs.queries.shape[2] };
        // Later queries see more keys, so they go first and short tasks are left for the end.
        let (tile, rest) = (self.tiles - 1 - task.index % self.tiles, task.index / self.tiles);
        let (first, head, batch) = (tile * self.tile, rest % heads, rest / heads);
        let place = Place {
            first,
            count: self.tile.min(self.inputs.queries.shape[1] - first),
            head,
            batch,
        };
        let start = (batch * self.tiles + tile) * self.blocks;
        if task.phase == 1 {
            // SAFETY: in this phase, each tile of each batch has one task.
            let kinds = unsafe { task.shared.part(start, self.blocks) };
            return compiled!(s, self.classify(place, kinds));
        }
        // SAFETY: these were written in the phase before.
        let kinds = unsafe { task.shared.written(start, self.blocks) };
        match place.count.div_ceil(S::LANES) {
            1 => self.attend::<S, 1>(s, place, kinds, task),
            2 => self.attend::<S, 2>(s, place, kinds, task),
            3 => self.attend::<S, 3>(s, place, kinds, task),
            _ => self.attend::<S, 4>(s, place, kinds, task),
        }
    }
}

impl Tiled<'_> {
    /// Of the queries, the sums, the scores, and rows as they are read.
    fn sizes(&self) -> [usize; 4] {
        let [keys, values] = self.widths;
        [keys * self.tile, values * self.tile, KEYS * self.tile, keys.max(values).max(KEYS) * KEYS]
    }

    #[inline(always)]
    fn classify(&self, place: Place, kinds: &mut [u32]) {
        kinds.fill(if self.inputs.mask.is_some() { 0 } else { SOME_SEEN });
        for query in place.first..place.first + place.count {
            let Some(row) = self.inputs.mask_row(query, place.batch) else { return };
            for (kind, block) in kinds.iter_mut().zip(row.chunks(2 * KEYS)) {
                let (mut seen, mut biased) = (0, 0);
                for &bytes in block.as_chunks().0 {
                    seen |= u16::from_le_bytes(bytes) ^ HIDDEN;
                    biased |= u16::from_le_bytes(bytes);
                }
                *kind |=
                    (u32::from(seen != 0) * SOME_SEEN) | (u32::from(biased != 0) * SOME_BIASED);
            }
        }
    }

    fn attend<S: Simd, const VECTORS: usize>(&self, s: S, place: Place, kinds: &[u32], task: Task) {
        let (inputs, [key_width, value_width]) = (&self.inputs, self.widths);
        let [queries, sums, scores, rows] = split(task.local, self.sizes());
        let lanes = VECTORS * S::LANES;
        let (queries, sums) =
            (&mut queries[..inputs.keys.shape[0] * lanes], &mut sums[..value_width * lanes]);
        compiled!(s, self.load_queries::<S, VECTORS>(s, place, queries, rows));
        sums.fill(0.0);
        let (highest, total) = inputs.start(place.head);
        let (mut highest, mut totals) = ([highest; 4 * MAX_LANES], [total; 4 * MAX_LANES]);
        let shared = place.head / inputs.group();

        let seen = kinds.iter().enumerate().filter(|(_, kind)| *kind & SOME_SEEN != 0);
        for (done, (block, kind)) in seen.enumerate() {
            if (done + 1) % BLOCKS_BETWEEN_POLLS == 0 && (task.stop)() {
                return;
            }
            let (first, count) = (block * KEYS, KEYS.min(inputs.keys.shape[1] - block * KEYS));
            let from = [first, shared, place.batch];
            read_rows(s, &inputs.keys, from, count, key_width, rows);
            compiled!(s, score::<S, VECTORS>(s, queries, rows, key_width, count, scores));
            if inputs.soft_cap != 0.0 {
                compiled!(
                    s,
                    for scores in scores[..count * lanes].chunks_exact_mut(S::LANES) {
                        s.store(scores, inputs.capped(s, s.load(scores)));
                    }
                );
            }
            if kind & SOME_BIASED != 0 {
                compiled!(s, self.add_mask::<S, VECTORS>(s, place, first, count, scores, rows));
            }
            read_rows(s, &inputs.values, from, count, value_width, rows);
            compiled!(s, {
                let weights = &mut scores[..count * lanes];
                let kept = weigh::<S, VECTORS>(s, weights, &mut highest, &mut totals);
                mix::<S, VECTORS>(s, weights, rows, value_width, kept, sums);
            });
        }
        compiled!(s, self.store_result(s, place, sums, lanes, &totals, rows));
    }

    /// Transposes and scales the queries.
    #[inline(always)]
    fn load_queries<S: Simd, const VECTORS: usize>(
        &self,
        s: S,
        place: Place,
        queries: &mut [f32],
        rows: &mut [f32],
    ) {
        let (stored, stride) = (&self.inputs.queries, self.widths[0]);
        let scale = s.splat(self.inputs.query_scale());
        for vector in 0..VECTORS {
            let count = S::LANES.min(place.count - vector * S::LANES);
            read_rows(
                s,
                stored,
                [place.first + vector * S::LANES, place.head, place.batch],
                count,
                stride,
                rows,
            );
            rows[count * stride..S::LANES * stride].fill(0.0);
            for (quad, to) in queries.chunks_mut(4 * VECTORS * S::LANES).enumerate() {
                let elements =
                    s.load_transposed(bytemuck::cast_slice(&rows[4 * quad..]), 4 * stride);
                for (to, element) in to.chunks_exact_mut(VECTORS * S::LANES).zip(elements) {
                    s.store(&mut to[vector * S::LANES..], s.mul(element, scale));
                }
            }
        }
    }

    #[inline(always)]
    fn add_mask<S: Simd, const VECTORS: usize>(
        &self,
        s: S,
        place: Place,
        first: usize,
        count: usize,
        scores: &mut [f32],
        rows: &mut [f32],
    ) {
        let Some(mask) = &self.inputs.mask else { return };
        let (scale, batch) =
            (s.splat(self.inputs.mask_scale(place.head)), place.batch % mask.shape[3]);
        for vector in 0..VECTORS {
            for lane in 0..S::LANES {
                let query = place.first + (vector * S::LANES + lane).min(place.count - 1);
                let row = mask.bytes(mask.offset([query, 0, batch]) + 2 * first, 2 * count);
                read(s, Format::F16, row, &mut rows[lane * KEYS..][..count]);
            }
            for quad in 0..count.div_ceil(4) {
                let biases = s.load_transposed(bytemuck::cast_slice(&rows[4 * quad..]), 4 * KEYS);
                for index in 0..4 {
                    let to = &mut scores[((4 * quad + index) * VECTORS + vector) * S::LANES..];
                    s.store(to, s.mul_add(biases[index], scale, s.load(to)));
                }
            }
        }
    }

    #[inline(always)]
    fn store_result<S: Simd>(
        &self,
        s: S,
        place: Place,
        sums: &[f32],
        lanes: usize,
        totals: &[f32],
        rows: &mut [f32],
    ) {
        let (width, stride) = (self.inputs.values.shape[0], self.widths[1]);
        for first in (0..place.count).step_by(4) {
            for at in (0..width).step_by(S::LANES) {
                let queries =
                    s.load_transposed(bytemuck::cast_slice(&sums[at * lanes + first..]), 4 * lanes);
                for index in 0..4 {
                    let total = totals[first + index];
                    let share = s.splat(if total == 0.0 { 0.0 } else { 1.0 / total });
                    s.store(&mut rows[index * stride + at..], s.mul(queries[index], share));
                }
            }
            for index in 0..4.min(place.count - first) {
                let start =
                    self.inputs.result_at(place.head, place.first + first + index, place.batch);
                // SAFETY: only this task has this head of this query.
                unsafe { self.output.part(start, width) }
                    .copy_from_slice(&rows[index * stride..][..width]);
            }
        }
    }
}

/// Reads rows that follow each other, and pads them with zeros to the stride and to a multiple of `WIDE`.
fn read_rows<S: Simd>(
    s: S,
    tensor: &Tensor,
    from: [usize; 3],
    count: usize,
    stride: usize,
    to: &mut [f32],
) {
    let (width, start) = (tensor.shape[0], tensor.offset(from));
    if width < stride || !count.is_multiple_of(WIDE) {
        to[..count.next_multiple_of(WIDE) * stride].fill(0.0);
    }
    compiled!(
        s,
        with_format!(tensor.format, format => for index in 0..count {
            let (offset, bytes) = (start + index * tensor.strides[1], format.bytes(width));
            for line in (0..bytes).step_by(64) {
                s.prefetch(tensor.address(offset + KEYS * tensor.strides[1] + line));
            }
            read(s, format, tensor.bytes(offset, bytes), &mut to[index * stride..][..width]);
        })
    );
}
