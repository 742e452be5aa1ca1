use crate::{Level, Signal, filter_bank};

/// It rounds as the kernels do, so that the sums must be equal.
fn multiply_add(a: f32, b: f32, c: f32) -> f32 {
    if cfg!(target_family = "wasm") { a * b + c } else { a.mul_add(b, c) }
}

#[test]
fn a_filter_bank_gives_the_plain_sums_for_any_shape() {
    let mut random = fastrand::Rng::with_seed(1);
    for level in Level::available() {
        for _ in 0..60 {
            let (rows, count, length) =
                (random.usize(1..20), random.usize(1..120), random.usize(1..40));
            let offsets: Vec<_> = (0..length).map(|_| random.usize(0..200)).collect();
            let mut floats = |count| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
            let (values, filters, biases) =
                (floats(199 + count + Signal::SLACK), floats(rows * length), floats(rows));
            let mut output = vec![f32::NAN; rows * count];
            filter_bank(
                level,
                Signal { values: &values, offsets: &offsets },
                &filters,
                &biases,
                &mut output,
            );
            for (index, actual) in output.into_iter().enumerate() {
                let (row, time) = (index / count, index % count);
                let terms = filters[row * length..].iter().zip(&offsets);
                let expected = terms.fold(biases[row], |sum, (weight, at)| {
                    multiply_add(*weight, values[at + time], sum)
                });
                assert_eq!(actual, expected, "{level}");
            }
        }
    }
}
