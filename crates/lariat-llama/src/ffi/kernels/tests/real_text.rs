//! How far our kernels move a real model's predictions. `--nocapture` prints the figures.

use std::path::PathBuf;
use std::sync::Arc;

use lariat_kernels::Level;

use crate::ffi::{Batch, Context, ContextSettings, Model, Offload, Token, Vocab};

const TEXT: &str = include_str!("../../../../LICENSE-APACHE");
/// Rounding alone moves the perplexity of 512 tokens by half a percent, so it takes this many.
const TOKENS: usize = 1856;
/// The first tokens, whose whole distributions are compared.
const COMPARED: usize = 512;

/// The log probabilities after each compared token, and the perplexity of `count` tokens.
fn predictions(
    files: &[PathBuf],
    kernels: Option<Level>,
    pass: usize,
    count: usize,
) -> (Vec<Vec<f32>>, f64) {
    let mut offload = Offload::none();
    (offload.kernels, offload.repack) = (kernels, kernels.is_none());
    let model = Arc::new(Model::load(files, offload, &|_| true).unwrap().0);
    let words: Vec<_> = TEXT.split_whitespace().collect();
    let tokens: Vec<Token> = Vocab::of(&model).unwrap().tokenize(&words.join(" ")).unwrap();
    let cache_type = Default::default();
    let settings = ContextSettings {
        cells: TOKENS,
        sequences: 1,
        batch: 64,
        threads: 1,
        hidden_states: false,
        cache_type,
    };
    let (mut context, mut all) = (Context::new(&model, settings).unwrap(), Vec::new());
    let mut surprise = 0.0;
    for start in (0..count).step_by(pass) {
        let mut batch = Batch::default();
        for at in start..start + pass {
            batch.push(0, at, &tokens[at..=at], true);
        }
        context.decode(batch, &|| false).unwrap();
        for index in 0..pass {
            let logits = context.logits(index).unwrap();
            let total = logits.iter().map(|&logit| f64::from(logit).exp()).sum::<f64>().ln();
            surprise += total - f64::from(logits[tokens[start + index + 1] as usize]);
            if start < COMPARED {
                all.push(logits.iter().map(|&logit| (f64::from(logit) - total) as f32).collect());
            }
        }
    }
    (all, (surprise / count as f64).exp())
}

/// The mean Kullback-Leibler divergence, in a form whose terms are all positive.
fn divergence(from: &[Vec<f32>], to: &[Vec<f32>]) -> f64 {
    let term = |(&p, &q): (&f32, &f32)| f64::from(p.exp() * ((q - p).exp_m1() - (q - p)));
    from.iter().zip(to).flat_map(|(from, to)| from.iter().zip(to).map(term)).sum::<f64>()
        / COMPARED as f64
}

fn check(quantization: &str) {
    let source = format!("{}:{quantization}", lariat_fixtures::SMOLLM2);
    let files = lariat_testing::end(lariat::models::inspect(source.as_str())).unwrap().files;
    let (stock, perplexity) = predictions(&files, None, 64, TOKENS);
    let noise = divergence(&stock, &predictions(&files, None, 8, COMPARED).0);
    let levels = Level::available();
    // Passes of 4 take the kernels for decoding.
    for (level, pass) in
        [(levels[0], 64), (levels[levels.len() - 1], 64), (levels[levels.len() - 1], 4)]
    {
        let (ours, our_perplexity) = predictions(&files, Some(level), pass, TOKENS);
        let (moved, change) = (divergence(&stock, &ours), our_perplexity / perplexity - 1.0);
        println!(
            "{quantization}, {level}, passes of {pass}: KL {moved:.2e} against {noise:.2e}, perplexity {change:+.4}"
        );
        assert!(moved > 0.0 && moved <= 1.5 * noise && change.abs() <= 0.01);
    }
}

#[test]
fn q8_0_moves_no_more_than_with_another_batch_size() {
    check("Q8_0");
}

#[test]
fn q4_k_m_moves_no_more_than_with_another_batch_size() {
    check("Q4_K_M");
}
