//! The measured cost of passes, which sizes prefill slices and decides which drafts are worth trying.

use std::time::Duration;

/// A step that cannot be aborted, or that others are waiting on, should take about this long.
const SHARED_STEP: Duration = Duration::from_millis(100);
/// A step that one request has to itself can be aborted, so this only bounds a newcomer's wait.
const SOLE_STEP: Duration = Duration::from_secs(4);
/// Below this many tokens, a pass costs about the same however few it has.
const FEWEST_TOKENS: usize = 8;
/// The slice to share before any has been timed.
const FIRST_SHARED_SLICE: usize = 32;
/// What a further token adds to a pass of one, as on a CPU, until that has been timed.
const FIRST_EXTRA_COST: f64 = 0.3;
/// The weight of the latest pass in the running figures.
const SMOOTHING: f64 = 0.1;

pub struct CostModel {
    /// The last prefill's speed. It falls as the cache fills, so older ones are no guide.
    tokens_per_second: Option<f64>,
    /// Seconds for a pass of one token.
    single: Option<f64>,
    /// The share of that which each further token adds.
    extra_cost: f64,
}

impl Default for CostModel {
    fn default() -> Self {
        Self { tokens_per_second: None, single: None, extra_cost: FIRST_EXTRA_COST }
    }
}

impl CostModel {
    pub fn record_prefill(&mut self, tokens: usize, took: Duration) {
        if tokens >= FEWEST_TOKENS {
            self.tokens_per_second = Some(tokens as f64 / took.as_secs_f64());
        }
    }

    pub fn record_decode(&mut self, tokens: usize, took: Duration) {
        let seconds = took.as_secs_f64();
        match (self.single, tokens) {
            (None, 1) => self.single = Some(seconds),
            // One slow pass is noise, so it counts for no more than a doubling.
            (Some(single), 1) => {
                self.single = Some(single + SMOOTHING * (seconds.min(2.0 * single) - single))
            }
            (Some(single), _) => {
                let seen = ((seconds / single - 1.0) / (tokens - 1) as f64).clamp(0.02, 0.7);
                self.extra_cost += SMOOTHING * (seen - self.extra_cost);
            }
            (None, _) => {}
        }
    }

    /// The cost of a pass of `tokens`, where that of one token is 1.
    pub fn relative_cost(&self, tokens: usize) -> f64 {
        1.0 + self.extra_cost * tokens.saturating_sub(1) as f64
    }

    /// The odds of acceptance at which a draft token starts to save time in a pass that has `replies` other tokens.
    pub fn break_even_odds(&self, replies: usize) -> f32 {
        (self.extra_cost * replies as f64 / self.relative_cost(replies)) as f32 + 0.05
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
