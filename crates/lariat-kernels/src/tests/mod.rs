//! Compares each kernel with a plain reference: at every level that this CPU has, on odd shapes and
//! strides, and on 1 to 8 threads.

mod attention;
mod filter_bank;
mod jobs;
mod product;
mod values;

use fastrand::Rng;
use half::{bf16, f16};

use crate::{Format, Job, Level, Output, Tensor, Workspace};

/// A random tensor with gaps between its rows, and the values that its bytes stand for.
struct Sample {
    bytes: Vec<u8>,
    format: Format,
    shape: [usize; 4],
    strides: [usize; 4],
    values: Vec<f64>,
}

impl Sample {
    fn new(rng: &mut Rng, format: Format, shape: [usize; 4]) -> Self {
        Self::with(rng, format, shape, |rng, _| block(rng, format))
    }

    /// `block` gives the bytes for each place.
    fn with(
        rng: &mut Rng,
        format: Format,
        shape: [usize; 4],
        mut block: impl FnMut(&mut Rng, [usize; 4]) -> Vec<u8>,
    ) -> Self {
        let (length, size) = format.block();
        let (mut strides, mut extent) = ([size; 4], format.bytes(shape[0]));
        // Keys and queries are stored with their heads innermost.
        for axis in if rng.bool() { [1, 2, 3] } else { [2, 1, 3] } {
            strides[axis] = extent + size * rng.choice([0, 0, 1, 5]).unwrap();
            extent += strides[axis] * (shape[axis] - 1);
        }
        // The gaps are not numbers, so reading one spoils a result.
        let (mut bytes, mut values) = (vec![0xFF; extent], Vec::new());
        for place in places([shape[0] / length, shape[1], shape[2], shape[3]]) {
            let (block, start) =
                (block(rng, place), (0..4).map(|axis| place[axis] * strides[axis]).sum::<usize>());
            values.extend((0..length).map(|index| decode(format, &block, index)));
            bytes[start..][..size].copy_from_slice(&block);
        }
        Self { bytes, format, shape, strides, values }
    }

    fn tensor(&self) -> Tensor<'_> {
        Tensor::new(&self.bytes, self.format, self.shape, self.strides).unwrap()
    }

    fn row(&self, [row, plane, batch]: [usize; 3]) -> &[f64] {
        let [length, rows, planes, _] = self.shape;
        &self.values[((batch * planes + plane) * rows + row) * length..][..length]
    }
}

/// Every place in a shape, with the first axis fastest.
fn places([a, b, c, d]: [usize; 4]) -> impl Iterator<Item = [usize; 4]> {
    (0..a * b * c * d)
        .map(move |index| [index % a, index / a % b, index / a / b % c, index / a / b / c])
}

fn block(rng: &mut Rng, format: Format) -> Vec<u8> {
    let value = (rng.f32() - 0.5) * if rng.u8(..) == 0 { 20.0 } else { 2.0 };
    let (factors, size): (&[usize], f32) = match format {
        Format::F32 | Format::I32 => return value.to_le_bytes().into(),
        Format::F16 => return f16::from_f32(value).to_le_bytes().into(),
        Format::BF16 => return bf16::from_f32(value).to_le_bytes().into(),
        Format::Q8_0 => (&[0], 0.02),
        Format::Q4_0 | Format::Q5_0 => (&[0], 0.3),
        Format::Q4_K | Format::Q5_K => (&[0, 2], 0.003),
        Format::Q6_K => (&[208], 0.0005),
    };
    // Runs of extreme bytes find any sum that overflows.
    let fixed = rng.choice([None, None, None, Some(0xFF), Some(0x7F), Some(0x80)]).unwrap();
    let mut bytes: Vec<_> =
        (0..format.block().1).map(|_| fixed.unwrap_or_else(|| rng.u8(..))).collect();
    for &at in factors {
        bytes[at..at + 2].copy_from_slice(&f16::from_f32((rng.f32() - 0.5) * size).to_le_bytes());
    }
    bytes
}

/// One value of a block.
fn decode(format: Format, block: &[u8], index: usize) -> f64 {
    let factor = |at: usize| f16::from_le_bytes([block[at], block[at + 1]]).to_f64();
    let bits =
        |at: usize, shift: usize, count: usize| i32::from(block[at] >> shift) & ((1 << count) - 1);
    let (group, within) = (index / 32, index % 32);
    match format {
        Format::F32 => f32::from_le_bytes(block.try_into().unwrap()).into(),
        Format::I32 => i32::from_le_bytes(block.try_into().unwrap()).into(),
        Format::F16 => factor(0),
        Format::BF16 => bf16::from_le_bytes([block[0], block[1]]).to_f64(),
        Format::Q8_0 => factor(0) * f64::from(block[2 + index] as i8),
        Format::Q4_0 => factor(0) * f64::from(bits(2 + index % 16, index / 16 * 4, 4) - 8),
        Format::Q5_0 => {
            factor(0)
                * f64::from(
                    bits(6 + index % 16, index / 16 * 4, 4)
                        + 16 * bits(2 + index / 8, index % 8, 1)
                        - 16,
                )
        }
        Format::Q4_K | Format::Q5_K => {
            let six_bits = |first: usize, nibble: usize| match group {
                0..4 => bits(first + group, 0, 6),
                _ => bits(8 + group, nibble, 4) + 16 * bits(first + group - 4, 6, 2),
            };
            let low = bits(block.len() - 128 + group / 2 * 32 + within, group % 2 * 4, 4);
            let fifth = if format == Format::Q5_K { bits(16 + within, group, 1) } else { 0 };
            factor(0) * f64::from(six_bits(4, 0) * (low + 16 * fifth))
                - factor(2) * f64::from(six_bits(8, 4))
        }
        Format::Q6_K => {
            let low = bits(index / 128 * 64 + index % 64, index % 128 / 64 * 4, 4);
            let high = bits(128 + index / 128 * 32 + within, group % 4 * 2, 2);
            factor(208) * f64::from(block[192 + index / 16] as i8) * f64::from(low + 16 * high - 32)
        }
    }
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[allow(unsafe_code)]
fn run_on(threads: usize, job: &Job, workspace: &mut Workspace) {
    assert!(workspace.reserve(job));
    let workspace = &*workspace;
    std::thread::scope(|scope| {
        // SAFETY: the workspace is borrowed for this job alone.
        let work = || unsafe { job.work(workspace, &|| false) };
        // Emscripten frees a thread that is not joined only from its event loop.
        let started: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        started.into_iter().for_each(|thread| thread.join().unwrap());
    });
}

/// Each level's result, which must have the same bits on one thread as on several.
fn results<'a>(
    seed: u64,
    length: usize,
    make: impl for<'o> Fn(Level, Output<'o>, usize, &'o &'a ()) -> Option<Job<'o>>,
) -> Vec<(Level, Vec<f32>)> {
    let levels = Level::available();
    assert!(!levels.is_empty(), "these tests need a CPU with AVX2");
    let mut workspace = Workspace::default();
    let mut result = |level, threads| {
        let mut output = vec![f32::NAN; length];
        run_on(
            threads,
            &make(level, Output::new(&mut output), threads, &&()).unwrap(),
            &mut workspace,
        );
        output
    };
    let checked = |level| {
        let (alone, shared) = (result(level, 1), result(level, 2 + seed as usize % 7));
        assert!(
            bytemuck::cast_slice::<_, u32>(&alone) == bytemuck::cast_slice::<_, u32>(&shared),
            "{level}, seed {seed}"
        );
        (level, alone)
    };
    levels.into_iter().map(checked).collect()
}

/// `expected` has each value with the error that is allowed in it.
#[track_caller]
fn assert_close(seed: u64, (level, result): &(Level, Vec<f32>), expected: &[(f64, f64)]) {
    assert_eq!(result.len(), expected.len());
    for (index, (&got, &(wanted, error))) in result.iter().zip(expected).enumerate() {
        assert!(
            (f64::from(got) - wanted).abs() <= error,
            "{level}, seed {seed}, value {index}: {got}, not {wanted} ± {error}"
        );
    }
}
