//! How far the GPU's next-token distributions are from the CPU's.

use lariat::{Logprob, Reply, Sampling, TextOptions};

use crate::validate::report::{Verdict, judge};

/// On the CPU alone, another size of pass moves a small Q4_K_M model by 0.006. A wrong cache or
/// kernel moves it by a hundred times that.
const MOST_MEAN_DIVERGENCE: f64 = 0.02;
const ALTERNATIVES: usize = 100;

/// Options for a reply that can be compared. With no drafts, each token takes a pass of its own.
pub fn comparable(tokens: usize) -> TextOptions {
    let options = TextOptions::new().sampling(Sampling::greedy()).speculation(false);
    options.max_tokens(tokens).logprobs(ALTERNATIVES)
}

/// Compares replies to the same prompts, each for as long as both have chosen the same tokens.
pub fn parity(on_cpu: &[Reply], on_gpu: &[Reply]) -> Verdict {
    let mut divergences = Vec::new();
    for (expected, got) in on_cpu.iter().zip(on_gpu) {
        for (expected, got) in expected.logprobs.iter().zip(&got.logprobs) {
            divergences.push(divergence(&chances(expected), &chances(got)));
            if expected.token != got.token {
                break;
            }
        }
    }
    // With nothing to compare this is NaN, which fails.
    let mean = divergences.iter().sum::<f64>() / divergences.len() as f64;
    judge(
        mean <= MOST_MEAN_DIVERGENCE,
        format!(
            "mean KL {mean:.5} over {} tokens (at most {MOST_MEAN_DIVERGENCE})",
            divergences.len()
        ),
    )
}

fn chances(place: &Logprob) -> Vec<(u32, f64)> {
    place.top.iter().map(|choice| (choice.token, f64::from(choice.logprob).exp())).collect()
}

/// The Kullback-Leibler divergence over the expected tokens, with all others as one more.
fn divergence(expected: &[(u32, f64)], got: &[(u32, f64)]) -> f64 {
    // The chances come as 32-bit floats, so a remainder below this is only their rounding.
    const LEAST_CHANCE: f64 = 1e-6;
    // A token that is not listed can be no likelier than the last one that is.
    let unlisted = got.iter().map(|&(_, q)| q).reduce(f64::min).unwrap_or_default();
    let pair = |&(token, p): &(u32, f64)| {
        (p, got.iter().find(|(other, _)| *other == token).map_or(unlisted.min(p), |&(_, q)| q))
    };
    let mut pairs: Vec<_> = expected.iter().map(pair).collect();
    if pairs.is_empty() {
        return f64::INFINITY;
    }
    pairs.push(pairs.iter().fold((1.0, 1.0), |rest, (p, q)| (rest.0 - p, rest.1 - q)));
    let term = |&(p, q): &(f64, f64)| {
        // `clamp` keeps a NaN, where `max` would hide it.
        let (p, q) = (p.clamp(LEAST_CHANCE, 1.0), q.clamp(LEAST_CHANCE, 1.0));
        p * (p / q).ln()
    };
    pairs.iter().map(term).sum()
}

#[test]
fn rounding_passes_and_another_distribution_does_not() {
    let expected = [(1, 0.7), (2, 0.2), (3, 0.05)];
    let passes = |got: &[(u32, f64)]| divergence(&expected, got) <= MOST_MEAN_DIVERGENCE;
    assert!(passes(&expected) && passes(&[(1, 0.68), (2, 0.22), (4, 0.05)]));
    assert!(!passes(&[(2, 0.7), (1, 0.2), (3, 0.05)]));
    assert!(!passes(&[(7, 0.7), (8, 0.2), (3, 0.05)]));
    assert!(!passes(&[(7, 0.7), (8, 0.2), (9, 0.05)]));
    assert!(!passes(&[(1, f64::NAN), (2, 0.2)]));
    assert!(parity(&[], &[]).is_err());
}
