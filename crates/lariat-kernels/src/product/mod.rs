//! Matrix products: each *row* of the weights times each *column* of the input.
//!
//! Both are cut into *segments* of 256 values. A column's segment is prepared once, as a *record*.
//! A segment of two vectors' worth of rows is packed into a *panel*, with one row in each lane, so
//! that no sum has to cross lanes. A *tile* multiplies a panel by up to six records, in registers.
//! Panels are packed as they are needed, so the weights can stay in their mapped file.

#[cfg(not(target_family = "wasm"))]
mod bytes;
mod columns;
mod convolution;
mod floats;
mod kernel;
mod pairs;
mod prefetch;
mod unpack;
#[cfg(target_family = "wasm")]
mod widened;

use columns::Columns;
pub use convolution::convolution;
use kernel::{Product, Weights};
use prefetch::Prefetch;

use crate::simd::Simd;
use crate::{Format, Job, Level, Output, Tensor};

const SEGMENT: usize = 256;
/// The vectors across a panel.
const VECTORS: usize = 2;

/// How exactly a product with weights in `F32` is computed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Precision {
    /// In floats.
    Full,
    /// In 16-bit integers, which is up to twice as fast and about as exact as `F16`.
    Half,
}

/// The rows of one panel, from the start of a segment.
#[derive(Clone, Copy)]
struct Rows<'a> {
    bytes: &'a [u8],
    stride: usize,
    format: Format,
    /// The values in the segment.
    length: usize,
}

/// The sums of a tile, by column.
type Sums<S, const COLUMNS: usize> = [[<S as Simd>::Vector; VECTORS]; COLUMNS];

/// One way to multiply. Records and panels are words of 32 bits, which are held as floats.
trait Arithmetic {
    /// The words of a record.
    const RECORD: usize;

    /// `values` is padded with zeros.
    fn prepare<S: Simd>(s: S, values: &[f32; SEGMENT], record: &mut [f32]);

    fn pack<S: Simd>(s: S, rows: Rows, panel: &mut [f32], ahead: &mut Prefetch);

    fn tile<S: Simd, const COLUMNS: usize>(
        s: S,
        panel: &[f32],
        records: &[f32],
        length: usize,
        ahead: &mut Prefetch,
    ) -> Sums<S, COLUMNS>;
}

/// Where a word of a panel's rows starts, for one of its vectors.
#[inline(always)]
const fn slot<S: Simd>(word: usize, vector: usize) -> usize {
    (word * VECTORS + vector) * S::LANES
}

/// Which [`Arithmetic`] a product uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Method {
    Quantized(Format),
    Pairs,
    Floats,
}

/// Says which records a product leaves in the workspace.
#[derive(PartialEq, Eq)]
pub struct PreparedColumns<'a>(Tensor<'a>, Method, Level);

impl Method {
    fn of(level: Level, format: Format, precision: Precision) -> Option<Self> {
        Some(match format {
            Format::I32 => return None,
            Format::F32 if precision == Precision::Full => Self::Floats,
            Format::F32 | Format::F16 | Format::BF16 => Self::Pairs,
            // Two products of whole bytes can overflow the 16 bits that such a CPU adds them in.
            Format::Q8_0 if !level.0.has_byte_dot() => Self::Pairs,
            _ => Self::Quantized(format),
        })
    }
}

impl Level {
    /// The fewest columns for which packing weights of this format repays its cost. With fewer,
    /// plain dot products are faster.
    pub fn fewest_columns(self, format: Format) -> usize {
        match Method::of(self, format, Precision::Full) {
            // ggml's loops for WebAssembly are slow enough for packing to pay soon.
            _ if cfg!(target_family = "wasm") => 4,
            Some(Method::Quantized(_)) => 1,
            Some(Method::Pairs) => 12,
            _ => 32,
        }
    }
}

/// Multiplies `weights` of `[length, rows, a, b]` by `input` of `[length, columns, A, B]`, giving
/// floats of `[rows, columns, A, B]`. Each matrix of weights serves `A / a` and `B / b` in a row.
/// `threads` is how many are expected to work on it.
pub fn product<'a>(
    level: Level,
    weights: Tensor<'a>,
    input: Tensor<'a>,
    precision: Precision,
    output: Output<'a>,
    threads: usize,
) -> Option<Job<'a>> {
    let method = Method::of(level, weights.format, precision)?;
    let repeats = (2..4).all(|axis| input.shape[axis].is_multiple_of(weights.shape[axis]));
    let weights = Weights::stored(weights, &input).filter(|_| repeats)?;
    let mut job = Product::job(level, method, weights, Columns::all(input), output, threads)?;
    job.prepared = Some(PreparedColumns(input, method, level));
    Some(job)
}

/// Multiplies each token by the experts that `choices`, of `[used, tokens]`, names among `weights`
/// of `[length, rows, experts]`. `input` is `[length, 1 or used, tokens]`, and the result is floats
/// of `[rows, used, tokens]`. A choice that names no expert gives zeros.
pub fn expert_product<'a>(
    level: Level,
    weights: Tensor<'a>,
    input: Tensor<'a>,
    choices: Tensor<'a>,
    output: Output<'a>,
    threads: usize,
) -> Option<Job<'a>> {
    let method = Method::of(level, weights.format, Precision::Full)?;
    let columns = Columns::routed(input, choices, weights.shape[2])?;
    let weights = Weights::stored(weights, &input).filter(|_| weights.shape[3] == 1)?;
    Product::job(level, method, weights, columns, output, threads)
}
