use super::*;
use crate::{Precision, convolution, expert_product, product};

const FORMATS: [Format; 9] = {
    use Format::*;
    [F32, F16, BF16, Q8_0, Q4_0, Q5_0, Q4_K, Q5_K, Q6_K]
};

fn length(rng: &mut Rng, format: Format) -> usize {
    let block = format.block().0;
    rng.usize(1..=800 / block) * block
}

/// The dot product and its allowed error. Where the input is quantized to bytes, the reference does
/// that too, so that the tolerance can be tight.
fn expected(
    level: Level,
    format: Format,
    precision: Precision,
    row: &[f64],
    column: &[f64],
) -> (f64, f64) {
    let size = (dot(row, row) * dot(column, column)).sqrt();
    if format == Format::F32 && precision == Precision::Full {
        return (dot(row, column), 1e-6 * size);
    }
    let is_widened =
        cfg!(target_family = "wasm") || format == Format::Q8_0 && !level.0.has_byte_dot();
    if format.block().0 == 1 || is_widened {
        // Rounding moves each side by at most half of 16 in 32,000.
        return (dot(row, column), 5e-4 * size);
    }
    let (mut sum, mut error) = (0.0, 2e-6 * size);
    for (row, column) in row.chunks(32).zip(column.chunks(32)) {
        let step = column.iter().fold(1e-30, |largest, value| value.abs().max(largest)) / 127.0;
        for (weight, value) in row.iter().zip(column) {
            sum += weight * (value / step).round() * step;
            // A value halfway between two steps can go to either.
            let is_tie = ((value / step).fract().abs() - 0.5).abs() < 1e-4;
            error += if is_tie { weight.abs() * step } else { 0.0 };
        }
    }
    (sum, error)
}

fn input(rng: &mut Rng, shape: [usize; 4]) -> Sample {
    match rng.u8(..6) {
        0 => Sample::new(rng, Format::F16, shape),
        // Every byte is then the largest, or zero.
        1 => Sample::with(rng, Format::F32, shape, |_, place| {
            [3_f32, -1e-3, 0.0][place[1] % 3].to_le_bytes().into()
        }),
        _ => Sample::new(rng, Format::F32, shape),
    }
}

fn check_product(seed: u64, precision: Precision, weights: &Sample, input: &Sample) {
    let ([_, rows, planes, batches], [_, columns, a, b]) = (weights.shape, input.shape);
    for result in results(seed, rows * columns * a * b, |level, output, threads, _| {
        product(level, weights.tensor(), input.tensor(), precision, output, threads)
    }) {
        let wanted = places([rows, columns, a, b]).map(|[row, column, plane, batch]| {
            let row = weights.row([row, plane / (a / planes), batch / (b / batches)]);
            expected(result.0, weights.format, precision, row, input.row([column, plane, batch]))
        });
        assert_close(seed, &result, &wanted.collect::<Vec<_>>());
    }
}

#[test]
fn products_match_in_every_format() {
    for seed in 0..270 {
        let (rng, format) = (&mut Rng::with_seed(seed), FORMATS[seed as usize % 9]);
        let [planes, batches, a, b] = [(); 4].map(|()| rng.choice([1, 1, 1, 2]).unwrap());
        let (length, rows, columns) =
            (length(rng, format), rng.usize(1..75), 1 + seed as usize / 9 % 15);
        let weights = Sample::new(rng, format, [length, rows, planes, batches]);
        let precision = if rng.bool() { Precision::Full } else { Precision::Half };
        check_product(
            seed,
            precision,
            &weights,
            &input(rng, [length, columns, planes * a, batches * b]),
        );
    }
}

#[test]
fn products_match_when_their_columns_outgrow_the_cache_and_a_group() {
    for (seed, format) in (0..).zip(FORMATS) {
        let rng = &mut Rng::with_seed(seed);
        let weights = Sample::new(rng, format, [768, 35, 1, 1]);
        let columns = if seed % 2 == 0 { 515 } else { 211 };
        check_product(
            seed,
            Precision::Full,
            &weights,
            &Sample::new(rng, Format::F32, [768, columns, 1, 1]),
        );
    }
}

#[test]
fn products_of_experts_match() {
    for seed in 0..64 {
        let (rng, format) = (&mut Rng::with_seed(seed), FORMATS[seed as usize % 9]);
        let (length, rows, experts) = (length(rng, format), rng.usize(1..40), rng.usize(1..7));
        // The first has more tokens for one expert than a group holds.
        let (experts, used, tokens) =
            if seed == 0 { (1, 3, 400) } else { (experts, rng.usize(1..4), rng.usize(1..14)) };
        let weights = Sample::new(rng, format, [length, rows, experts, 1]);
        let choices = Sample::with(rng, Format::I32, [used, tokens, 1, 1], |rng, _| {
            rng.i32(-1..experts as i32).to_le_bytes().into()
        });
        let slots = if rng.bool() { 1 } else { used };
        let input = input(rng, [length, slots, tokens, 1]);
        for result in results(seed, rows * used * tokens, |level, output, threads, _| {
            expert_product(
                level,
                weights.tensor(),
                input.tensor(),
                choices.tensor(),
                output,
                threads,
            )
        }) {
            let wanted = places([rows, used, tokens, 1]).map(|[row, slot, token, _]| match choices
                .row([token, 0, 0])[slot]
            {
                ..0.0 => (0.0, 0.0),
                expert => {
                    let (row, column) = (
                        weights.row([row, expert as usize, 0]),
                        input.row([slot % slots, token, 0]),
                    );
                    expected(result.0, format, Precision::Full, row, column)
                }
            });
            assert_close(seed, &result, &wanted.collect::<Vec<_>>());
        }
    }
}

#[test]
fn convolutions_match() {
    for seed in 0..60 {
        let rng = &mut Rng::with_seed(seed);
        let [taps, dilation, channels, outputs, steps] =
            [8, 10, 90, 20, 100].map(|end| rng.usize(1..end));
        let signal = Sample::new(rng, Format::F16, [steps + (taps - 1) * dilation, channels, 1, 1]);
        let filters =
            Sample::new(rng, FORMATS[seed as usize % 3], [taps * channels, outputs, 1, 1]);
        for result in results(seed, steps * outputs, |level, output, threads, _| {
            convolution(level, signal.tensor(), filters.tensor(), dilation, output, threads)
        }) {
            let wanted = places([steps, outputs, 1, 1]).map(|[step, output, ..]| {
                let window = (0..taps * channels)
                    .map(|at| signal.row([at / taps, 0, 0])[step + at % taps * dilation]);
                expected(
                    result.0,
                    Format::F16,
                    Precision::Half,
                    &window.collect::<Vec<_>>(),
                    filters.row([output, 0, 0]),
                )
            });
            assert_close(seed, &result, &wanted.collect::<Vec<_>>());
        }
    }
}
