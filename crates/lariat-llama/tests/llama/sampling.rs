//! Each sampling option has its effect.

use lariat::{Sampling, TextOptions};
use lariat_fixtures::Parrot;

use crate::support::*;

#[test]
fn seeds_temperature_and_truncation_work_on_a_real_model() {
    let engine = load(smollm2());
    // A one-token prompt is never cached, so every run computes the same logits.
    let text = |sampling| {
        end(engine.complete("The", &TextOptions::new().sampling(sampling).max_tokens(8)))
            .unwrap()
            .text
    };
    let wild = || Sampling::new().temperature(3.0).top_k(0).top_p(1.0).min_p(0.0);
    let likeliest = text(Sampling::greedy());

    for seed in [1, u64::from(u32::MAX)] {
        assert_eq!(text(wild().seed(seed)), text(wild().seed(seed)));
    }
    assert_ne!(text(wild().seed(1)), text(wild().seed(2)));
    assert_ne!(text(wild()), text(wild()));
    for narrow in [wild().top_k(1), wild().top_p(0.0), wild().min_p(1.0)] {
        assert_eq!(text(narrow), likeliest);
    }
}

#[test]
fn penalties_and_bias_move_the_choice() {
    let (engine, _file) = parrot(&Parrot::endless());
    let text = |sampling| end(engine.chat_with("hi", &greedy(3).sampling(sampling))).unwrap().text;
    let plain = Sampling::greedy;
    // The reply's own tokens have logits near 28, and all others 0.
    let nudged = || plain().logit_bias(u32::from(b'!'), 1.0);
    assert_eq!(text(nudged()), "la di la ");
    assert_eq!(text(plain().logit_bias(u32::from(b'!'), 99.0)), "!!!");
    assert_eq!(text(nudged().repeat_penalty(99.0)), "la di !");
    assert_eq!(text(nudged().presence_penalty(99.0)), "la di !");
    assert_eq!(text(nudged().frequency_penalty(99.0)), "la di !");
    assert_eq!(text(nudged().frequency_penalty(99.0).penalty_window(1)), "la di la ");

    let size = engine.model().unwrap().vocabulary as u32;
    let all_banned = (0..size)
        .fold(Sampling::new(), |sampling, token| sampling.logit_bias(token, f32::NEG_INFINITY));
    let error = end(engine.chat_with("hi", &greedy(3).sampling(all_banned))).unwrap_err();
    assert_eq!(error.kind(), lariat::ErrorKind::Inference);
}
