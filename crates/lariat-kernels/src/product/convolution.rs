//! A convolution, as a product whose rows are the windows of a signal. They are never stored.

use std::ops::Range;

use super::columns::Columns;
use super::kernel::{Product, Weights};
use super::pairs::{SCALE, scale_of};
use super::{Method, VECTORS, slot};
use crate::simd::{MAX_LANES, Simd, compiled};
use crate::{Format, Job, Level, Output, Tensor};

pub struct Windows<'a> {
    signal: Tensor<'a>,
    taps: usize,
    dilation: usize,
    pub count: usize,
}

/// Convolves `signal`, F16 of `[time, channels]`, with `filters` of `[taps * channels, outputs]`,
/// whose taps lie side by side. It moves one step at a time and adds no padding, so the result is
/// floats of `[time - (taps - 1) * dilation, outputs]`.
pub fn convolution<'a>(
    level: Level,
    signal: Tensor<'a>,
    filters: Tensor<'a>,
    dilation: usize,
    output: Output<'a>,
    threads: usize,
) -> Option<Job<'a>> {
    let ([time, channels, 1, 1], [length, _, 1, 1]) = (signal.shape, filters.shape) else {
        return None;
    };
    if signal.format != Format::F16 || !signal.has_dense_rows() || !length.is_multiple_of(channels)
    {
        return None;
    }
    let taps = length / channels;
    let count = time.checked_sub((taps - 1).checked_mul(dilation)?).filter(|&count| count > 0)?;
    let windows = Weights::Windows(Windows { signal, taps, dilation, count });
    Product::job(level, Method::Pairs, windows, Columns::all(filters), output, threads)
}

impl Windows<'_> {
    /// Packs a panel of pairs. Windows that follow each other are already side by side, as lanes.
    pub fn pack<S: Simd>(
        &self,
        s: S,
        windows: Range<usize>,
        span: Range<usize>,
        panel: &mut [f32],
    ) {
        compiled!(s, {
            let (mut channel, mut tap) = (span.start / self.taps, span.start % self.taps);
            let (mut squares, mut padded) = ([s.zero(); VECTORS], [0; 2 * VECTORS * MAX_LANES]);
            for index in 0..span.len() {
                let offset =
                    self.signal.offset([channel, 0, 0]) + 2 * (windows.start + tap * self.dilation);
                let mut bytes = self.signal.bytes(offset, 2 * windows.len());
                s.prefetch(self.signal.address(offset + 4 * VECTORS * S::LANES));
                if windows.len() < VECTORS * S::LANES {
                    padded[..bytes.len()].copy_from_slice(bytes);
                    bytes = &padded;
                }
                for vector in 0..VECTORS {
                    let values = s.load_f16(&bytes[2 * vector * S::LANES..]);
                    squares[vector] = s.mul_add(values, values, squares[vector]);
                    s.store(&mut panel[slot::<S>(index, vector)..], values);
                }
                (channel, tap) =
                    if tap + 1 < self.taps { (channel, tap + 1) } else { (channel + 1, 0) };
            }
            let words = span.len().div_ceil(2);
            panel[slot::<S>(span.len(), 0)..slot::<S>(2 * words, 0)].fill(0.0);
            for vector in 0..VECTORS {
                let (scale, inverse) = scale_of(s, squares[vector]);
                for word in 0..words {
                    let low = s.mul(s.load(&panel[slot::<S>(2 * word, vector)..]), inverse);
                    let high = s.mul(s.load(&panel[slot::<S>(2 * word + 1, vector)..]), inverse);
                    let low = s.and(s.round_to_int(low), s.splat_bits(0xFFFF));
                    let pair = s.or(low, s.shift_left(s.round_to_int(high), 16));
                    s.store(&mut panel[slot::<S>(word, vector)..], pair);
                }
                s.store(&mut panel[slot::<S>(SCALE, vector)..], scale);
            }
        });
    }
}
