//! Attention for one query at a time, which is limited by memory.
//!
//! A task lists the keys that its query sees in one span of them, and reads each once for all the
//! heads that share it. A last phase joins the spans.
#![allow(unsafe_code)]

use super::{Attention, HIDDEN, NO_SCORE, split};
use crate::job::{Kernel, Plan, Task};
use crate::read::{read, with_format};
use crate::simd::math::{MAX, SUM, exp2, reduce, reduce_each};
use crate::simd::{MAX_LANES, Simd, compiled};
use crate::{Job, Level, Output, Tensor};

/// The most spans of all queries together. Each costs some work, and memory for its result.
const MOST_SPANS: usize = 16;
const SHORTEST_SPAN: usize = 64;
/// The vectors of a value whose sums are in registers together.
const WIDE: usize = 4;
const KEYS_BETWEEN_POLLS: usize = 256;

struct Single<'a> {
    inputs: Attention<'a>,
    output: Output<'a>,
    span: usize,
    spans: usize,
    /// The widths of keys and values, padded for the loops over them.
    widths: [usize; 2],
}

pub fn job<'a>(level: Level, inputs: Attention<'a>, output: Output<'a>) -> Job<'a> {
    let ([_, count, _, batches], keys) = (inputs.queries.shape, inputs.keys.shape[1]);
    let span = keys
        .div_ceil(MOST_SPANS.div_ceil(count * batches))
        .max(SHORTEST_SPAN)
        .next_multiple_of(MAX_LANES);
    let widths = [
        inputs.keys.shape[0].next_multiple_of(MAX_LANES),
        inputs.values.shape[0].next_multiple_of(WIDE * level.0.lanes()),
    ];
    let kernel = Single { inputs, output, span, spans: keys.div_ceil(span), widths };
    let tasks = [0, count * batches * kernel.spans, count * batches];
    let plan =
        Plan { tasks, shared: tasks[1] * kernel.partial(), local: kernel.sizes().iter().sum() };
    Job::new(level, plan, kernel)
}

impl Kernel for Single<'_> {
    fn run<S: Simd>(&self, s: S, task: Task) {
        if task.phase == 1 { self.attend(s, task) } else { compiled!(s, self.join(s, &task)) }
    }
}

impl Single<'_> {
    fn heads(&self) -> usize {
        self.inputs.queries.shape[2]
    }

    /// The floats of a span's result: each head's sums, and then each head's highest score and total.
    fn partial(&self) -> usize {
        (self.heads() * (self.widths[1] + 2)).next_multiple_of(MAX_LANES)
    }

    /// Of the queries, the scores, the mask, the list of keys, and rows as they are read.
    fn sizes(&self) -> [usize; 5] {
        let ([keys, values], heads) = (self.widths, self.heads());
        [heads * keys, heads * self.span, self.span, self.span, MAX_LANES * keys.max(values)]
    }

    fn attend<S: Simd>(&self, s: S, task: Task) {
        let (inputs, [key_width, value_width]) = (&self.inputs, self.widths);
        let (row, first) = (task.index / self.spans, task.index % self.spans * self.span);
        let (query, batch) = (row % inputs.queries.shape[1], row / inputs.queries.shape[1]);
        let [queries, scores, biases, seen, rows] = split(task.local, self.sizes());
        // SAFETY: in this phase, only this task has this span's result.
        let partial = unsafe { task.shared.part(task.index * self.partial(), self.partial()) };
        let (sums, summaries) = partial.split_at_mut(self.heads() * value_width);
        let seen =
            compiled!(s, self.list(s, query, batch, first, bytemuck::cast_slice_mut(seen), biases));
        if seen.is_empty() {
            return summaries.fill(0.0);
        }
        sums.fill(0.0);
        queries.fill(0.0);
        compiled!(
            s,
            for (head, to) in queries.chunks_exact_mut(key_width).enumerate() {
                let (stored, to) =
                    (inputs.queries.row([query, head, batch]), &mut to[..inputs.keys.shape[0]]);
                with_format!(inputs.queries.format, format => read(s, format, stored, to));
            }
        );

        let (group, shared_heads) = (inputs.group(), inputs.keys.shape[2]);
        let must_stop = |part: usize| {
            ((part + 1) * S::LANES).is_multiple_of(KEYS_BETWEEN_POLLS) && (task.stop)()
        };
        rows.fill(0.0);
        for part in 0..seen.len().div_ceil(S::LANES) {
            for shared in 0..shared_heads {
                let at = part * S::LANES;
                read_rows(
                    s,
                    [&inputs.keys, &inputs.values],
                    (seen, at),
                    [first, shared, batch],
                    key_width,
                    rows,
                );
                compiled!(
                    s,
                    for head in shared * group..(shared + 1) * group {
                        let dots = dots(s, &queries[head * key_width..][..key_width], rows);
                        s.store(&mut scores[head * self.span + at..], dots);
                    }
                );
            }
            if must_stop(part) {
                return;
            }
        }
        compiled!(
            s,
            for head in 0..self.heads() {
                let scores =
                    &mut scores[head * self.span..][..seen.len().next_multiple_of(S::LANES)];
                summaries[2 * head..][..2].copy_from_slice(&self.weigh(s, head, scores, biases));
            }
        );
        rows.fill(0.0);
        for part in 0..seen.len().div_ceil(S::LANES) {
            for shared in 0..shared_heads {
                let at = part * S::LANES;
                read_rows(
                    s,
                    [&inputs.values, &inputs.values],
                    (seen, at),
                    [first, shared, batch],
                    value_width,
                    rows,
                );
                compiled!(
                    s,
                    for head in shared * group..(shared + 1) * group {
                        let weights = &scores[head * self.span + at..];
                        mix(s, weights, rows, &mut sums[head * value_width..][..value_width]);
                    }
                );
            }
            if must_stop(part) {
                return;
            }
        }
    }

    /// The keys that the query sees, counted from `first`. Their biases are padded with minus infinity.
    #[inline(always)]
    fn list<'a, S: Simd>(
        &self,
        s: S,
        query: usize,
        batch: usize,
        first: usize,
        seen: &'a mut [u32],
        biases: &mut [f32],
    ) -> &'a [u32] {
        let (length, mut count) = (self.span.min(self.inputs.keys.shape[1] - first), 0);
        let mask =
            self.inputs.mask_row(query, batch).map(|row| &row.as_chunks().0[first..][..length]);
        let is_hidden = |all: bool, &bytes: &[u8; 2]| all & (u16::from_le_bytes(bytes) == HIDDEN);
        for start in (0..length).step_by(SHORTEST_SPAN) {
            let keys = start..length.min(start + SHORTEST_SPAN);
            if mask.is_some_and(|mask| mask[keys.clone()].iter().fold(true, is_hidden)) {
                continue;
            }
            for key in keys {
                let bits = mask.map_or(0, |mask| u16::from_le_bytes(mask[key]));
                seen[count] = key as u32;
                biases[count] = s.lanes(s.splat_f16(bits))[0];
                count += usize::from(bits != HIDDEN);
            }
        }
        biases[count..count.next_multiple_of(MAX_LANES)].fill(f32::NEG_INFINITY);
        &seen[..count]
    }

    /// Turns dot products into weights, and returns the highest score and the weights' total.
    #[inline(always)]
    fn weigh<S: Simd>(&self, s: S, head: usize, scores: &mut [f32], biases: &[f32]) -> [f32; 2] {
        let (scale, slope) =
            (s.splat(self.inputs.query_scale()), s.splat(self.inputs.mask_scale(head)));
        let (mut highest, mut total) = (s.splat(NO_SCORE), s.zero());
        for (scores, biases) in scores.chunks_exact_mut(S::LANES).zip(biases.chunks_exact(S::LANES))
        {
            let score = s.mul_add(
                s.load(biases),
                slope,
                self.inputs.capped(s, s.mul(s.load(scores), scale)),
            );
            highest = s.max(score, highest);
            s.store(scores, score);
        }
        let highest = reduce::<S, MAX>(s, highest);
        for scores in scores.chunks_exact_mut(S::LANES) {
            let weights = exp2(s, s.sub(s.load(scores), highest));
            total = s.add(total, weights);
            s.store(scores, weights);
        }
        [s.lanes(highest)[0], s.lanes(reduce::<S, SUM>(s, total))[0]]
    }

    #[inline(always)]
    fn join<S: Simd>(&self, s: S, task: &Task) {
        let (inputs, stride, size) = (&self.inputs, self.widths[1], self.partial());
        let (query, batch) =
            (task.index % inputs.queries.shape[1], task.index / inputs.queries.shape[1]);
        // SAFETY: the spans' results were written in the phase before.
        let partials: &[f32] =
            unsafe { task.shared.written(task.index * self.spans * size, self.spans * size) };
        for head in 0..self.heads() {
            // SAFETY: only this task has this query.
            let result = unsafe {
                self.output.part(inputs.result_at(head, query, batch), inputs.values.shape[0])
            };
            let summary = self.heads() * stride + 2 * head;
            let spans = partials.chunks_exact(size).filter(|partial| partial[summary + 1] != 0.0);
            let (start, start_total) = inputs.start(head);
            let highest =
                spans.clone().fold(start, |highest, partial| highest.max(partial[summary]));
            let mut total = start_total * (start - highest).exp2();
            result.fill(0.0_f32);
            for partial in spans {
                let share = s.lanes(exp2(s, s.splat(partial[summary] - highest)))[0];
                total += share * partial[summary + 1];
                result
                    .iter_mut()
                    .zip(&partial[head * stride..])
                    .for_each(|(to, sum)| *to += share * sum);
            }
            let share = if total == 0.0 { 0.0 } else { 1.0 / total };
            result.iter_mut().for_each(|value| *value *= share);
        }
    }
}

/// Reads one row of `tensor` for each lane, from `listed[at]` on. If there are too few, the last is
/// repeated. It prefetches the rows that come next, which after the last are the first of `values`.
fn read_rows<S: Simd>(
    s: S,
    [tensor, values]: [&Tensor; 2],
    (listed, at): (&[u32], usize),
    from: [usize; 3],
    stride: usize,
    to: &mut [f32],
) {
    let (next, next_at) =
        if at + S::LANES < listed.len() { (tensor, at + S::LANES) } else { (values, 0) };
    compiled!(s, {
        let (width, start, step) = (tensor.shape[0], tensor.offset(from), tensor.strides[1]);
        let (next_start, next_step) = (next.address(next.offset(from)), next.strides[1]);
        let (listed, last, tensor) = (listed, listed.len() - 1, *tensor);
        with_format!(tensor.format, format => for (lane, to) in (0..S::LANES).zip(to.chunks_exact_mut(stride)) {
            let (bytes, mut ahead) = (format.bytes(width), 0);
            let next = next_start + listed[last.min(next_at + lane)] as usize * next_step;
            while ahead < bytes {
                s.prefetch(next + ahead);
                ahead += 64;
            }
            let row = tensor.bytes(start + listed[last.min(at + lane)] as usize * step, bytes);
            read(s, format, row, &mut to[..width]);
        })
    });
}

/// The dot products of a query with one key for each lane.
#[inline(always)]
fn dots<S: Simd>(s: S, query: &[f32], keys: &[f32]) -> S::Vector {
    let (width, mut sums) = (query.len(), [s.zero(); MAX_LANES]);
    for (part, query) in query.chunks_exact(S::LANES).enumerate() {
        for key in 0..S::LANES {
            sums[key] =
                s.mul_add(s.load(query), s.load(&keys[key * width + part * S::LANES..]), sums[key]);
        }
    }
    reduce_each::<S, SUM>(s, &mut sums, S::LANES)
}

/// Adds one weighted value for each lane to the sums.
#[inline(always)]
fn mix<S: Simd>(s: S, weights: &[f32], values: &[f32], sums: &mut [f32]) {
    let (width, weights) = (sums.len(), &weights[..S::LANES]);
    for (part, sums) in sums.chunks_exact_mut(WIDE * S::LANES).enumerate() {
        let mut added = [s.zero(); WIDE];
        for key in 0..S::LANES {
            let values = &values[key * width + part * WIDE * S::LANES..][..WIDE * S::LANES];
            for index in 0..WIDE {
                added[index] = s.mul_add(
                    s.load(&values[index * S::LANES..]),
                    s.splat(weights[key]),
                    added[index],
                );
            }
        }
        for index in 0..WIDE {
            let to = &mut sums[index * S::LANES..];
            s.store(to, s.add(s.load(to), added[index]));
        }
    }
}
