//! Sizes prefill slices by time.

use std::time::Duration;

/// A step that cannot be aborted, or that others are waiting on, should take about this long.
const SHARED_STEP: Duration = Duration::from_millis(100);
/// A step that one request has to itself can be aborted, so this only bounds a newcomer's wait.
const SOLE_STEP: Duration = Duration::from_secs(4);
/// Below this many tokens, a pass costs about the same however few it has.
const FEWEST_TOKENS: usize = 8;
/// The slice to share before any has been timed.
const FIRST_SHARED_SLICE: usize = 32;

/// The prefill speed that was last seen. It falls as the cache fills, so older ones are no guide.
#[derive(Default)]
pub struct Pace {
    tokens_per_second: Option<f64>,
}

impl Pace {
    pub fn record(&mut self, tokens: usize, took: Duration) {
        if tokens >= FEWEST_TOKENS {
            self.tokens_per_second = Some(tokens as f64 / took.as_secs_f64());
        }
    }

    pub fn shared_slice(&self) -> usize {
        self.slice(SHARED_STEP).unwrap_or(FIRST_SHARED_SLICE)
    }

    pub fn sole_slice(&self) -> usize {
        // Whole tiles of 64 keep the attention kernel on its fast path.
        self.slice(SOLE_STEP).map_or(usize::MAX, |tokens| tokens.min(1 << 20).next_multiple_of(64))
    }

    fn slice(&self, time: Duration) -> Option<usize> {
        self.tokens_per_second.map(|rate| ((rate * time.as_secs_f64()) as usize).max(FEWEST_TOKENS))
    }
}
