//! Finds the thread count that is fastest right now, by trying its neighbours.
//!
//! Compute threads spin at barriers, so one that must share its core with another program slows
//! all of them many times over. Timing the passes themselves sees that on any system, and sees
//! CPU quotas and a virtual machine's stolen time too.

use std::collections::VecDeque;
use std::sync::Arc;

/// Passes in each figure. Contention comes in bursts, so it is their mean that counts.
const PASSES: usize = 4;
/// A scheduler favours a thread that has just woken, so more threads must prove themselves longer.
const PASSES_TO_ADD: usize = 20;
/// Fewer threads must be this much faster, since prompts gain from threads more than replies do.
const GAIN_TO_SHED: f64 = 1.4;
/// For the same reason, more threads are taken back unless they are this much slower.
const LOSS_TO_REFUSE: f64 = 1.2;
/// Passes this much slower than before call for a trial at once.
const SLOWDOWN: f64 = 1.8;
/// A trial that loses is repeated after this many times what it wasted.
const PATIENCE_UP: f64 = 30.0;
const PATIENCE_DOWN: f64 = 300.0;

/// Counts the threads that are preparing requests, so that passes can leave them their cores.
#[derive(Clone, Default)]
pub struct SideLoad(Arc<()>);

impl SideLoad {
    /// The core is taken until the result is dropped.
    pub fn take_core(&self) -> impl Sized + use<> {
        Arc::downgrade(&self.0)
    }

    pub fn cores(&self) -> usize {
        Arc::weak_count(&self.0)
    }
}

pub struct ThreadTuner {
    most: usize,
    settled: usize,
    /// Seconds for the latest passes at the settled count, and for those at the last comparison.
    recent: VecDeque<f64>,
    usual: f64,
    /// A count that is being tried, with its passes so far.
    trial: Option<(usize, Vec<f64>)>,
    /// Seconds of work until more threads, and fewer, are tried.
    until_up: f64,
    until_down: f64,
}

impl ThreadTuner {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            settled: most,
            recent: VecDeque::new(),
            usual: f64::MAX,
            trial: None,
            until_up: 0.0,
            until_down: 0.0,
        }
    }

    /// The count for a pass that will be recorded.
    pub fn for_decode(&self) -> usize {
        self.trial.as_ref().map_or(self.settled, |(threads, _)| *threads)
    }

    /// The count for any other pass. Prefill is never tried at other counts, so it returns to all
    /// threads once the last measurement is old.
    pub fn for_prefill(&self) -> usize {
        if self.until_up > 0.0 { self.settled } else { self.most }
    }

    /// Takes the seconds of such a pass.
    pub fn record_prefill(&mut self, seconds: f64) {
        self.until_up -= seconds;
    }

    /// Takes the seconds of a pass, scaled to one token.
    pub fn record(&mut self, seconds: f64) {
        let Some((threads, mut passes)) = self.trial.take() else {
            return self.record_settled(seconds);
        };
        passes.push(seconds);
        let before = mean(self.recent.iter());
        let to_beat =
            if threads < self.settled { before / GAIN_TO_SHED } else { before * LOSS_TO_REFUSE };
        let (spent, tried) = (passes.iter().sum::<f64>(), mean(passes.iter()));
        let needed = if threads < self.settled { PASSES } else { PASSES_TO_ADD };
        let has_lost = spent > to_beat * needed.min(passes.len() + PASSES) as f64;
        if !has_lost && passes.len() < needed {
            self.trial = Some((threads, passes));
            return;
        }
        // If fewer threads were no slower, they may still be more than there are free cores.
        if has_lost && (2..self.settled).contains(&threads) && tried < before * LOSS_TO_REFUSE {
            self.trial = Some((threads / 2, Vec::new()));
            return;
        }
        let wasted = ((tried - before).abs() * passes.len() as f64).max(before);
        match (has_lost, threads < self.settled) {
            (true, true) => self.until_down = wasted * PATIENCE_DOWN,
            (true, false) => self.until_up = wasted * PATIENCE_UP,
            (false, true) => {
                (self.until_up, self.until_down) = (wasted * PATIENCE_UP / PASSES as f64, 0.0)
            }
            (false, false) => (self.until_up, self.until_down) = (0.0, wasted * PATIENCE_DOWN),
        }
        if !has_lost {
            (self.settled, self.recent) = (threads, passes.split_off(needed - PASSES).into());
        }
        self.usual = mean(self.recent.iter());
    }

    fn record_settled(&mut self, seconds: f64) {
        self.recent.push_back(seconds);
        self.recent.drain(..self.recent.len().saturating_sub(PASSES));
        (self.until_up, self.until_down) = (self.until_up - seconds, self.until_down - seconds);
        let now = mean(self.recent.iter());
        self.usual = self.usual.min(now);
        if self.recent.len() < 2 {
            return;
        }
        if self.settled > 1 && (self.until_down <= 0.0 || now > SLOWDOWN * self.usual) {
            self.trial = Some((self.settled / 2, Vec::new()));
        } else if self.settled < self.most && self.until_up <= 0.0 {
            self.trial = Some((self.settled + (self.most - self.settled).div_ceil(2), Vec::new()));
        }
    }
}

fn mean<'a>(seconds: impl ExactSizeIterator<Item = &'a f64>) -> f64 {
    let count = seconds.len().max(1);
    seconds.sum::<f64>() / count as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of 2,000 passes with `free` cores, as a share of the best possible.
    fn overhead(tuner: &mut ThreadTuner, free: usize) -> f64 {
        let cost =
            |threads: usize| if threads > free { 15.0 / free as f64 } else { 1.0 / threads as f64 };
        let pass = |_| {
            let seconds = cost(tuner.for_decode());
            tuner.record(seconds);
            seconds
        };
        (0..2000).map(pass).sum::<f64>() / (2000.0 * cost(free))
    }

    #[test]
    fn it_follows_the_free_cores_down_and_up_at_little_cost() {
        let mut tuner = ThreadTuner::new(2);
        assert!(overhead(&mut tuner, 2) < 1.01);
        assert!(overhead(&mut tuner, 1) < 1.06 && tuner.settled == 1);
        assert!(overhead(&mut tuner, 2) < 1.25 && tuner.settled == 2);
    }

    #[test]
    fn it_finds_a_count_that_fits_on_a_large_machine() {
        let mut tuner = ThreadTuner::new(16);
        overhead(&mut tuner, 5);
        assert!((3..=5).contains(&tuner.settled));
    }
}
