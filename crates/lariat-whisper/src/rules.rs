//! Which token may come next. A reply is phrases, each of them `<time> text <time>`.

use crate::network::kernels::softmax;
use crate::vocabulary::{Token, Vocabulary};

/// The model was trained to begin within the first second, in steps of 20 ms.
const LATEST_START: usize = 50;

/// Turns `logits` into the probabilities of the tokens that may follow `reply`.
pub fn constrain(logits: &mut [f32], reply: &[Token], vocabulary: &Vocabulary) {
    let Vocabulary { end, first_time, .. } = *vocabulary;
    let is_time = |token: &Token| *token >= first_time;
    let forbid = |logits: &mut [f32]| logits.fill(f32::NEG_INFINITY);
    forbid(&mut logits[end + 1..first_time]);
    vocabulary.suppressed.iter().for_each(|&token| logits[token] = f32::NEG_INFINITY);

    match reply {
        [] => {
            forbid(&mut logits[..first_time]);
            forbid(&mut logits[first_time + LATEST_START + 1..]);
        }
        // A phrase has closed. The next opens no earlier, or the reply ends.
        [.., text, closing] if is_time(closing) && !is_time(text) => {
            forbid(&mut logits[..end]);
            forbid(&mut logits[first_time..*closing]);
        }
        [.., opening] if is_time(opening) => forbid(&mut logits[first_time..]),
        _ => {
            let opening = reply.iter().copied().rfind(is_time).unwrap_or(first_time);
            forbid(&mut logits[first_time..=opening]);
        }
    }
    softmax(logits);

    // Neighbouring times share their probability, so they compete with the text as one.
    let (text, times) = logits.split_at_mut(first_time);
    let any_time: f32 = times.iter().sum();
    if text.iter().all(|&probability| probability < any_time) {
        text.fill(0.0);
        times.iter_mut().for_each(|probability| *probability /= any_time);
    }
}
