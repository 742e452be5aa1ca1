//! Probabilities from logits.

use lariat_core::Logprob;

use crate::ffi::{Token, Vocab};

/// The log-probability of `token`, with the `top` likeliest tokens.
pub fn logprob_of(token: Token, logits: &[f32], top: usize, vocab: &Vocab) -> Logprob {
    let highest = logits.iter().copied().fold(f32::MIN, f32::max);
    let total: f64 = logits.iter().map(|logit| f64::from((logit - highest).exp())).sum();
    let entry = |token: usize| {
        let mut entry = Logprob::default();
        (entry.token, entry.bytes) = (token as u32, vocab.piece(token as Token));
        // JSON has no infinity.
        entry.logprob = (logits[token] - highest - total.ln() as f32).max(f32::MIN);
        entry
    };
    let mut likeliest: Vec<usize> = Vec::new();
    for (token, &logit) in logits.iter().enumerate().filter(|_| top > 0) {
        if likeliest.get(top - 1).is_none_or(|&last| logit > logits[last]) {
            likeliest.insert(likeliest.partition_point(|&other| logits[other] >= logit), token);
            likeliest.truncate(top);
        }
    }
    let mut chosen = entry(token as usize);
    chosen.top = likeliest.into_iter().map(entry).collect();
    chosen
}
