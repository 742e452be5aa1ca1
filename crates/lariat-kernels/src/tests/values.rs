//! The functions of each value, and the operations that move values.

use super::*;
use crate::{Function, concatenate, map, overlap_add, transpose};

fn gelu(x: f64) -> f64 {
    let inner = (2.0 / std::f64::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3));
    0.5 * x * (1.0 + inner.tanh())
}

/// By the normal distribution's series, whose terms are all of one sign.
fn exact_gelu(x: f64) -> f64 {
    let terms = (1..400).scan(x, |term, index| {
        Some(std::mem::replace(term, *term * x * x / f64::from(2 * index + 1)))
    });
    x * (0.5 + terms.sum::<f64>() * (-x * x / 2.0).exp() / std::f64::consts::TAU.sqrt())
}

/// The values of F16 or F32 that an output of floats holds.
fn stored(format: Format, (level, output): (Level, Vec<f32>)) -> (Level, Vec<f32>) {
    let blocks = bytemuck::cast_slice(&output).chunks(format.block().1);
    (level, blocks.map(|block| decode(format, block, 0) as f32).collect())
}

#[test]
fn functions_match_with_any_repetition() {
    for seed in 0..120 {
        let rng = &mut Rng::with_seed(seed);
        let width = if seed % 5 == 0 { rng.usize(1000..2500) } else { rng.usize(1..70) };
        let shape = [width, 2 * rng.usize(1..9), rng.usize(1..3), rng.usize(1..3)];
        let input = Sample::new(rng, if seed % 3 == 0 { Format::F16 } else { Format::F32 }, shape);
        let [a, b] = [(); 2].map(|()| {
            let shape = shape.map(|size| if rng.bool() { size } else { 1 });
            Sample::new(rng, Format::F32, shape)
        });
        let (function, reference): (_, fn(f64, f64, f64) -> f64) = match seed % 8 {
            0 => (Function::Copy, |x, _, _| x),
            1 => (Function::ToF16, |x, _, _| f16::from_f32(x as f32).into()),
            2 => (Function::Add(a.tensor()), |x, a, _| x + a),
            3 => (Function::Multiply(a.tensor()), |x, a, _| x * a),
            4 => (Function::Gelu, |x, _, _| gelu(x)),
            5 => (Function::GatedGelu(a.tensor()), |x, a, _| gelu(x) * a),
            6 => (Function::ExactGelu, |x, _, _| exact_gelu(x)),
            _ => (Function::Snake(a.tensor(), b.tensor()), |x, a, b| {
                x + f64::from((x * a) as f32).sin().powi(2) * b
            }),
        };
        let wanted: Vec<_> = places(shape)
            .map(|place| {
                let [x, a, b] = [&input, &a, &b].map(|sample| {
                    let [at, row @ ..] = [0, 1, 2, 3].map(|axis| place[axis] % sample.shape[axis]);
                    sample.row(row)[at]
                });
                (reference(x, a, b), 2e-6 * (1.0 + x.abs()) * (1.0 + a.abs() + b.abs()))
            })
            .collect();
        let format = if seed % 8 == 1 { Format::F16 } else { Format::F32 };
        for result in results(seed, format.bytes(wanted.len()) / 4, |level, output, _, _| {
            map(level, input.tensor(), function, output)
        }) {
            assert_close(seed, &stored(format, result), &wanted);
        }
    }
}

#[test]
fn transposing_and_joining_keep_every_value() {
    for seed in 0..40 {
        let (rng, format) =
            (&mut Rng::with_seed(seed), [Format::F32, Format::F16][seed as usize % 2]);
        let (width, added, height) = (rng.usize(1..300), rng.usize(1..40), 2 * rng.usize(1..150));
        let [left, right] =
            [width, added].map(|width| Sample::new(rng, format, [width, height, 1, 1]));
        let swapped =
            places([height, width, 1, 1]).map(|[row, at, ..]| (left.row([row, 0, 0])[at], 0.0));
        let swapped: Vec<_> = swapped.collect();
        for result in results(seed, format.bytes(swapped.len()) / 4, |level, output, _, _| {
            transpose(level, left.tensor(), output)
        }) {
            assert_close(seed, &stored(format, result), &swapped);
        }
        let joined =
            (0..height).flat_map(|row| [left.row([row, 0, 0]), right.row([row, 0, 0])].concat());
        let joined: Vec<_> = joined.map(|value| (value, 0.0)).collect();
        for result in results(seed, format.bytes(joined.len()) / 4, |level, output, _, _| {
            concatenate(level, left.tensor(), right.tensor(), output)
        }) {
            assert_close(seed, &stored(format, result), &joined);
        }
    }
}

#[test]
fn frames_that_overlap_are_added() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let [stride, overlap, channels, count] = [21, 4, 9, 200].map(|end| rng.usize(1..end));
        let (taps, length) = (stride * overlap, (count - 1 + overlap) * stride);
        let frames = Sample::new(rng, Format::F32, [taps * channels, count, 1, 1]);
        let mut wanted = vec![(0.0, 1e-5); length * channels];
        for ([tap, channel, frame, _], value) in
            places([taps, channels, count, 1]).zip(&frames.values)
        {
            wanted[channel * length + frame * stride + tap].0 += value;
        }
        for result in results(seed, wanted.len(), |level, output, _, _| {
            overlap_add(level, frames.tensor(), channels, stride, output)
        }) {
            assert_close(seed, &result, &wanted);
        }
    }
}
