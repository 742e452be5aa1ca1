//! The measured cost of passes, which sizes prefill slices and decides which drafts are worth trying.

use std::time::Duration;

/// A step that cannot be aborted, or that others are waiting on, should take about this long.
const SHARED_STEP: Duration = Duration::from_millis(100);
/// A step that one request has to itself can be aborted, so this only bounds a newcomer's wait.
const SOLE_STEP: Duration = Duration::from_secs(4);
/// Where a single token is slow, a shared step may take as long as this many passes of one.
const SHARED_SINGLES: f64 = 3.0;
/// With fewer tokens, a pass's time is mostly that of reading the weights, and tells no speed.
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
    /// The same for the last pass of replies and drafts, whose every token gets logits.
    drafts_per_second: Option<f64>,
    /// Seconds for a pass of one token.
    single: Option<f64>,
    /// The share of that which each further token adds.
    extra_cost: f64,
}

impl Default for CostModel {
    fn default() -> Self {
        Self {
            tokens_per_second: None,
            drafts_per_second: None,
            single: None,
            extra_cost: FIRST_EXTRA_COST,
        }
    }
}

impl CostModel {
    pub fn record_prefill(&mut self, tokens: usize, took: Duration) {
        if tokens >= FEWEST_TOKENS.min(self.shared_slice()) {
            self.tokens_per_second = Some(tokens as f64 / took.as_secs_f64());
        }
    }

    pub fn record_decode(&mut self, tokens: usize, took: Duration) {
        let seconds = took.as_secs_f64();
        if tokens >= FEWEST_TOKENS.min(self.shared_drafts()) {
            self.drafts_per_second = Some(tokens as f64 / seconds);
        }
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

    /// The tokens of prompts that a pass may have while others are waiting on it.
    pub fn shared_slice(&self) -> usize {
        self.shared(self.tokens_per_second)
    }

    /// The same for all the tokens of a pass with drafts.
    pub fn shared_drafts(&self) -> usize {
        self.shared(self.drafts_per_second)
    }

    pub fn sole_slice(&self) -> usize {
        let tokens = self.tokens_per_second.map(|rate| (rate * SOLE_STEP.as_secs_f64()) as usize);
        // Whole tiles of 64 keep the attention kernel on its fast path.
        tokens.map_or(usize::MAX, |tokens| tokens.clamp(1, 1 << 20).next_multiple_of(64))
    }

    fn shared(&self, tokens_per_second: Option<f64>) -> usize {
        let (seconds, fewest) = match self.single {
            Some(single) => (SHARED_STEP.as_secs_f64().max(SHARED_SINGLES * single), 2),
            None => (SHARED_STEP.as_secs_f64(), FEWEST_TOKENS),
        };
        tokens_per_second.map_or(FIRST_SHARED_SLICE, |rate| ((rate * seconds) as usize).max(fewest))
    }
}

#[test]
fn shared_passes_settle_near_their_time_however_dear_a_token_is() {
    // Milliseconds for a pass and for each token: a short context, a long one, and a large model.
    for (fixed, each, wanted) in [(6.0, 1.0, 100.0), (6.0, 20.0, 100.0), (140.0, 60.0, 600.0)] {
        let took = |tokens: usize| Duration::from_secs_f64((fixed + each * tokens as f64) / 1e3);
        let mut costs = CostModel::default();
        costs.record_decode(1, took(1));
        for _ in 0..9 {
            costs.record_prefill(costs.shared_slice(), took(costs.shared_slice()));
            costs.record_decode(costs.shared_drafts(), took(costs.shared_drafts()));
        }
        for tokens in [costs.shared_slice(), costs.shared_drafts()] {
            let share = took(tokens).as_secs_f64() * 1e3 / wanted;
            assert!((0.75..1.1).contains(&share), "{tokens} tokens at {each} ms");
        }
    }
}
