use super::*;
use crate::{Attention, attention};

const FORMATS: [Format; 5] = [Format::F16, Format::F32, Format::BF16, Format::Q8_0, Format::Q4_0];

/// ALiBi's slope: a geometric series for the largest power of two of heads, and then every other
/// term of the series for twice as many.
fn slope(max_bias: f64, head: usize, heads: usize) -> f64 {
    let whole = 1 << heads.ilog2();
    let ratio = |terms: usize| 0.5_f64.powf(max_bias / terms as f64);
    match head.checked_sub(whole) {
        None => ratio(whole).powi(head as i32 + 1),
        Some(beyond) => ratio(2 * whole).powi(2 * beyond as i32 + 1),
    }
}

fn mask(rng: &mut Rng, shape: [usize; 4]) -> Sample {
    let (kind, past) = (rng.u8(..4), rng.usize(..shape[0]));
    Sample::with(rng, Format::F16, shape, |rng, [key, query, ..]| {
        let bias = match kind {
            0 => (key <= past + query).then_some(0.0),
            1 => (key <= past + query && key + 40 > past + query).then_some(0.0),
            2 => (key % 5 == query % 6).then_some(0.0),
            _ => rng.bool().then(|| -3.0 * rng.f32()),
        };
        f16::from_f32(bias.unwrap_or(f32::NEG_INFINITY)).to_le_bytes().into()
    })
}

#[test]
fn attention_matches_for_any_head_size_grouping_and_mask() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let [(key_format, key_width), (value_format, value_width)] =
            [seed as usize % 5, rng.usize(..5)].map(|index| {
                let width = rng.choice([3, 20, 32, 64, 64, 72, 80, 96, 128, 256_usize]).unwrap();
                (FORMATS[index], width.next_multiple_of(FORMATS[index].block().0))
            });
        let (shared, group, batches) =
            (rng.usize(1..3), rng.usize(1..6), rng.choice([1, 1, 1, 2]).unwrap());
        let (count, length, heads) = match seed % 6 {
            0 => (rng.usize(1..3), rng.usize(1000..5000), shared * group),
            1 | 2 => (rng.usize(1..140), rng.usize(1..100), shared * group.min(2)),
            _ => (rng.usize(1..20), rng.usize(1..150), shared * group),
        };
        let queries = Sample::new(rng, Format::F32, [key_width, count, heads, batches]);
        let keys = Sample::new(rng, key_format, [key_width, length, shared, batches]);
        let values = Sample::new(rng, value_format, [value_width, length, shared, batches]);
        let mask_shape = [length, count + rng.usize(..3), 1, rng.usize(1..=batches)];
        let mask = (rng.u8(..5) > 0).then(|| mask(rng, mask_shape));
        let sinks = (rng.u8(..4) == 0).then(|| Sample::new(rng, Format::F32, [heads, 1, 1, 1]));
        let [scale, soft_cap, max_bias] = [[0.1, 0.3, 2.0], [0.0, 0.0, 5.0], [0.0, 0.0, 8.0]]
            .map(|among: [f32; 3]| rng.choice(among).unwrap());

        let mut wanted = Vec::new();
        for [head, query, batch, _] in places([heads, count, batches, 1]) {
            let at = |key| [key, head / (heads / shared), batch];
            let score = |key| {
                let score =
                    f64::from(scale) * dot(queries.row([query, head, batch]), keys.row(at(key)));
                let bias = mask
                    .as_ref()
                    .map_or(0.0, |mask| mask.row([query, 0, batch % mask.shape[3]])[key]);
                let cap = f64::from(soft_cap);
                (if cap == 0.0 { score } else { cap * (score / cap).tanh() })
                    + bias * slope(max_bias.into(), head, heads)
            };
            let scores: Vec<_> = (0..length)
                .map(score)
                .chain(sinks.iter().map(|sinks| sinks.values[head]))
                .collect();
            let highest = scores.iter().fold(-1e30, |a, b| b.max(a));
            let total = scores.iter().map(|score| (score - highest).exp()).sum::<f64>().max(1e-30);
            let mut sums = vec![(0.0, 1e-4); value_width];
            for key in 0..length {
                let weight = (scores[key] - highest).exp() / total;
                sums.iter_mut()
                    .zip(values.row(at(key)))
                    .for_each(|(sum, value)| sum.0 += weight * value);
            }
            wanted.extend(sums);
        }
        let inputs = Attention {
            queries: queries.tensor(),
            keys: keys.tensor(),
            values: values.tensor(),
            mask: mask.as_ref().map(Sample::tensor),
            sinks: sinks.as_ref().map(Sample::tensor),
            scale,
            soft_cap,
            max_bias,
        };
        for one_at_a_time in [false, true] {
            for result in results(seed, wanted.len(), |level, output, _, _| {
                attention(level, inputs, one_at_a_time, output)
            }) {
                assert_close(seed, &result, &wanted);
            }
        }
    }
}
