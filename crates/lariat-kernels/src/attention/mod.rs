//! Attention, whose scores are never stored whole.
//!
//! Scores are kept as powers of two. The sums are in floats, whatever the keys and values are in.

mod block;
mod single;
mod tiled;

use std::f32::consts::LOG2_E;

use crate::simd::Simd;
use crate::simd::math::tanh;
use crate::{Format, Job, Level, Output, Tensor};

/// Minus infinity in F16, by which a mask hides a key.
const HIDDEN: u16 = 0xFC00;
/// Below any score, and still a number when it is subtracted from itself.
const NO_SCORE: f32 = -1e30;
/// With fewer queries, most lanes of a tile would be empty.
const FEWEST_TILED: usize = 8;
/// More queries than this are mostly a prompt's.
const MOST_SEPARATE: usize = 64;

/// What [`attention`] works on. Heads that follow each other share keys and values, if there are
/// fewer of those.
#[derive(Debug, Clone, Copy)]
pub struct Attention<'a> {
    /// `[key width, queries, heads, batches]`
    pub queries: Tensor<'a>,
    /// `[key width, keys, shared heads, batches]`
    pub keys: Tensor<'a>,
    /// `[value width, keys, shared heads, batches]`
    pub values: Tensor<'a>,
    /// F16 of `[keys, at least the queries, 1, 1 or batches]`, added to the scores.
    pub mask: Option<Tensor<'a>>,
    /// F32 of `[heads]`: a further score for each head, whose value is zero.
    pub sinks: Option<Tensor<'a>>,
    /// What the dot products are multiplied by.
    pub scale: f32,
    /// Unless it is 0, a score becomes `cap * tanh(score / cap)`.
    pub soft_cap: f32,
    /// Unless it is 0, each head multiplies the mask by its ALiBi slope for this maximum bias.
    pub max_bias: f32,
}

/// Gives floats of `[value width, heads, queries, batches]`. A query that sees no key gets zeros.
/// `one_at_a_time` is the faster way for few queries, and for those of separate sequences.
pub fn attention<'a>(
    level: Level,
    inputs: Attention<'a>,
    one_at_a_time: bool,
    output: Output<'a>,
) -> Option<Job<'a>> {
    let Attention { queries, keys, values, mask, sinks, .. } = inputs;
    let [width, count, heads, batches] = queries.shape;
    let is_readable = |tensor: &Tensor| tensor.format.is_readable() && tensor.has_dense_rows();
    let fits = [queries, keys, values].iter().all(is_readable)
        && keys.shape[0] == width
        && keys.shape[1..] == values.shape[1..]
        && heads.is_multiple_of(keys.shape[2])
        && keys.shape[3] == batches
        && mask.is_none_or(|mask| {
            let [columns, rows, planes, mask_batches] = mask.shape;
            (mask.format, columns, planes) == (Format::F16, keys.shape[1], 1)
                && mask.has_dense_rows()
                && rows >= count
                && batches.is_multiple_of(mask_batches)
        })
        && sinks.is_none_or(|sinks| sinks.format == Format::F32 && sinks.shape[0] == heads)
        && output.fits::<f32>(&[values.shape[0], heads, count, batches]);
    fits.then(|| match one_at_a_time {
        true => single::job(level, inputs, output),
        false => tiled::job(level, inputs, output),
    })
}

impl Attention<'_> {
    /// Whether there are too few queries to work on them together.
    pub fn has_few_queries(&self) -> bool {
        self.queries.shape[1] < FEWEST_TILED
    }

    /// Whether these seem to be the next tokens of separate sequences. It reads the mask.
    pub fn has_separate_sequences(&self) -> bool {
        let count = self.queries.shape[1];
        let is_readable =
            self.mask.is_some_and(|mask| mask.has_dense_rows() && mask.shape[1] >= count);
        let rows = (count <= MOST_SEPARATE && is_readable)
            .then(|| self.mask_row(0, 0).zip(self.mask_row(count / 2, 0)));
        let Some((first, middle)) = rows.flatten() else { return false };
        let (mut seen, mut shared) = (0_u32, 0_u32);
        for (&a, &b) in first.as_chunks().0.iter().zip(middle.as_chunks().0) {
            let (a, b) = (u16::from_le_bytes(a) != HIDDEN, u16::from_le_bytes(b) != HIDDEN);
            (seen, shared) = (seen + u32::from(a), shared + u32::from(a & b));
        }
        shared < seen / 2
    }

    #[inline(always)]
    fn mask_row(&self, query: usize, batch: usize) -> Option<&[u8]> {
        self.mask.as_ref().map(|mask| mask.row([query, 0, batch % mask.shape[3]]))
    }

    /// How many heads share keys and values.
    fn group(&self) -> usize {
        self.queries.shape[2] / self.keys.shape[2]
    }

    /// What a query is multiplied by.
    fn query_scale(&self) -> f32 {
        if self.soft_cap == 0.0 { self.scale * LOG2_E } else { self.scale / self.soft_cap }
    }

    /// The scores for dot products with scaled queries.
    #[inline(always)]
    fn capped<S: Simd>(&self, s: S, dots: S::Vector) -> S::Vector {
        if self.soft_cap == 0.0 {
            dots
        } else {
            s.mul(tanh(s, dots), s.splat(self.soft_cap * LOG2_E))
        }
    }

    /// What a head multiplies the mask by.
    fn mask_scale(&self, head: usize) -> f32 {
        if self.max_bias <= 0.0 {
            return LOG2_E;
        }
        // Heads beyond a power of two take the slopes halfway between the others'.
        let whole = 1 << self.queries.shape[2].ilog2();
        let step = if head < whole { head as f32 + 1.0 } else { (head - whole) as f32 + 0.5 };
        LOG2_E * (-self.max_bias * step / whole as f32).exp2()
    }

    /// The highest score and the sum of weights that a head has before any key.
    fn start(&self, head: usize) -> (f32, f32) {
        self.sinks.map_or((NO_SCORE, 0.0), |sinks| {
            let sink: f32 = bytemuck::pod_read_unaligned(sinks.bytes(head * sinks.strides[0], 4));
            ((sink * LOG2_E).max(NO_SCORE), 1.0)
        })
    }

    /// Where the result of one head of one query starts.
    fn result_at(&self, head: usize, query: usize, batch: usize) -> usize {
        let [_, queries, heads, _] = self.queries.shape;
        ((batch * queries + query) * heads + head) * self.values.shape[0]
    }
}

/// Splits parts of these sizes off a task's scratch memory.
fn split<const N: usize>(mut memory: &mut [f32], sizes: [usize; N]) -> [&mut [f32]; N] {
    sizes.map(|size| memory.split_off_mut(..size).expect("the plan has the sum of the sizes"))
}
