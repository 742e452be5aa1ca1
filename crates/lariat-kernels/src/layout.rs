//! Operations that move values: transposing, joining, and adding frames that overlap.
#![allow(unsafe_code)]

use crate::job::{Kernel, Plan, Task};
use crate::simd::{MAX_LANES, Simd, compiled};
use crate::{Format, Job, Level, Output, Tensor};

/// A transposing task's block. Its rows and its columns are both whole cache lines.
const BLOCK: usize = 128;
const BYTES_A_TASK: usize = 1 << 17;
const FRAMES_A_TASK: usize = 64;

fn job<'a>(level: Level, tasks: usize, local: usize, kernel: impl Kernel + 'a) -> Job<'a> {
    Job::new(level, Plan { tasks: [0, 0, tasks], shared: 0, local }, kernel)
}

/// Swaps the axes of a matrix of F32 or F16. The result is in the same format.
pub fn transpose<'a>(level: Level, input: Tensor<'a>, output: Output<'a>) -> Option<Job<'a>> {
    let [width, height, 1, 1] = input.shape else { return None };
    let fits = match input.format {
        Format::F32 => output.fits::<f32>(&input.shape),
        Format::F16 => output.fits::<u16>(&input.shape),
        _ => false,
    };
    let tasks = width.div_ceil(BLOCK) * height.div_ceil(BLOCK);
    (fits && input.has_dense_rows()).then(|| job(level, tasks, 0, Transpose { input, output }))
}

struct Transpose<'a> {
    input: Tensor<'a>,
    output: Output<'a>,
}

impl Kernel for Transpose<'_> {
    fn run<S: Simd>(&self, s: S, task: Task) {
        match self.input.format {
            Format::F32 => compiled!(s, self.block::<S, 4>(s, task.index)),
            _ => compiled!(s, self.block::<S, 2>(s, task.index)),
        }
    }
}

impl Transpose<'_> {
    #[inline(always)]
    fn block<S: Simd, const BYTES: usize>(&self, s: S, index: usize) {
        let ([width, height, ..], stride) = (self.input.shape, self.input.strides[1]);
        let (left, top) =
            (index % width.div_ceil(BLOCK) * BLOCK, index / width.div_ceil(BLOCK) * BLOCK);
        for column in (left..width.min(left + BLOCK)).step_by(16 / BYTES) {
            for row in (top..height.min(top + BLOCK)).step_by(S::LANES) {
                let (columns, rows) =
                    ((16 / BYTES).min(width - column), S::LANES.min(height - row));
                let from = self
                    .input
                    .bytes(row * stride + column * BYTES, (rows - 1) * stride + columns * BYTES);
                let is_whole = columns * BYTES == 16 && rows == S::LANES;
                let words = if is_whole { s.load_transposed(from, stride) } else { [s.zero(); 4] };
                for at in 0..columns {
                    // SAFETY: only this task has this block.
                    let to: &mut [u8] = unsafe {
                        self.output.part(((column + at) * height + row) * BYTES, rows * BYTES)
                    };
                    if !is_whole {
                        for (row, to) in to.chunks_exact_mut(BYTES).enumerate() {
                            to.copy_from_slice(&from[row * stride + at * BYTES..][..BYTES]);
                        }
                    } else if BYTES == 4 {
                        s.store(to, words[at]);
                    } else {
                        let values = s.low_f16(s.shift_right(words[at / 2], at % 2 * 16));
                        s.store_f16(bytemuck::cast_slice_mut(to), values);
                    }
                }
            }
        }
    }
}

/// Follows each row of `left` with that of `right`. The result is in their format.
pub fn concatenate<'a>(
    level: Level,
    left: Tensor<'a>,
    right: Tensor<'a>,
    output: Output<'a>,
) -> Option<Job<'a>> {
    let row = left.format.bytes(left.shape[0]) + right.format.bytes(right.shape[0]);
    let rows_a_task = BYTES_A_TASK.div_ceil(row);
    let fits = (left.format, &left.shape[1..]) == (right.format, &right.shape[1..])
        && left.has_dense_rows()
        && right.has_dense_rows()
        && output.fits::<u8>(&[row, left.rows()]);
    let kernel = Concatenate { left, right, output, rows_a_task };
    fits.then(|| job(level, left.rows().div_ceil(rows_a_task), 0, kernel))
}

struct Concatenate<'a> {
    left: Tensor<'a>,
    right: Tensor<'a>,
    output: Output<'a>,
    rows_a_task: usize,
}

impl Kernel for Concatenate<'_> {
    fn run<S: Simd>(&self, _: S, task: Task) {
        for index in (task.index * self.rows_a_task..self.left.rows()).take(self.rows_a_task) {
            let place = self.left.place(index);
            let (left, right) = (self.left.row(place), self.right.row(place));
            let length = left.len() + right.len();
            // SAFETY: only this task has this row.
            let to: &mut [u8] = unsafe { self.output.part(index * length, length) };
            to[..left.len()].copy_from_slice(left);
            to[left.len()..].copy_from_slice(right);
        }
    }
}

/// The second half of a transposed convolution. `frames` is F32 of `[taps * channels, count]`, and
/// each frame starts `stride` after the last, which must divide the taps. The result is floats of
/// `[(count - 1) * stride + taps, channels]`.
pub fn overlap_add<'a>(
    level: Level,
    frames: Tensor<'a>,
    channels: usize,
    stride: usize,
    output: Output<'a>,
) -> Option<Job<'a>> {
    let [width, count, 1, 1] = frames.shape else { return None };
    let taps = width.checked_div(channels).filter(|taps| taps * channels == width)?;
    let steps = count - 1 + taps.checked_div(stride).filter(|overlap| overlap * stride == taps)?;
    let fits = frames.format == Format::F32
        && frames.has_dense_rows()
        && output.fits::<f32>(&[steps, stride, channels]);
    let kernel = OverlapAdd { frames, output, taps, stride, steps };
    fits.then(|| {
        job(level, steps.div_ceil(FRAMES_A_TASK), FRAMES_A_TASK * stride + MAX_LANES, kernel)
    })
}

struct OverlapAdd<'a> {
    frames: Tensor<'a>,
    output: Output<'a>,
    taps: usize,
    stride: usize,
    /// The result's length, in strides.
    steps: usize,
}

impl Kernel for OverlapAdd<'_> {
    fn run<S: Simd>(&self, s: S, task: Task) {
        let Self { frames, taps, stride, .. } = *self;
        let first = task.index * FRAMES_A_TASK;
        let (count, overlap) = (FRAMES_A_TASK.min(self.steps - first), taps / stride);
        compiled!(
            s,
            for channel in 0..frames.shape[0] / taps {
                for step in first..first + count {
                    // Lanes beyond the stride hold other taps, and the next step overwrites them.
                    for part in (0..stride).step_by(S::LANES) {
                        let mut sum = s.zero();
                        for frame in
                            (step + 1).saturating_sub(overlap)..frames.shape[1].min(step + 1)
                        {
                            let tap = channel * taps + (step - frame) * stride + part;
                            sum = s.add(sum, s.load_some(&frames.row([frame, 0, 0])[4 * tap..]));
                        }
                        s.store(&mut task.local[(step - first) * stride + part..], sum);
                    }
                }
                // SAFETY: only this task has these steps.
                let to = unsafe {
                    self.output.part((channel * self.steps + first) * stride, count * stride)
                };
                to.copy_from_slice(&task.local[..count * stride]);
            }
        );
    }
}
