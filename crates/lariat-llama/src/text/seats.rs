//! Admission: which requests have a place in the KV cache.

use lariat_core::{Host, RequestId};

use super::cache::shared_prefix;
use super::generation::Generation;
use super::regime::Regime;
use super::stepper::TextStepper;

/// A request waits for another's prefill if that will spare it this many tokens.
const WORTH_WAITING_FOR: usize = 64;

impl TextStepper {
    /// When replies outgrow the cache, a paused request or else the latest gives up its cells.
    /// It keeps its tokens and its sampler, so it later carries on where it was.
    pub(super) fn unseat_overflow(&mut self, runnable: &[RequestId]) {
        while self.seated_cells(|generation| generation.tokens.len())
            > self.cache.context.settings().cells
        {
            let Some(id) = self.cache.owners().max_by_key(|id| (!runnable.contains(id), *id))
            else {
                return;
            };
            self.cache.release(id);
        }
    }

    /// Seats requests in order while they fit. It stops at one that is no generation, so that
    /// work on the cache itself gets its turn.
    pub(super) fn seat_waiting(&mut self, runnable: &[RequestId], host: &dyn Host) {
        for &id in runnable {
            if self.cache.slot_of(id).is_some() {
                continue;
            }
            let Some(generation) = self.generations.get(&id) else { return };
            if let Some((slot, shared)) = self.prefix_under_way(generation, runnable) {
                self.cache.plan_shared_snapshot(slot, shared);
                continue;
            }
            let cells = generation.cells_wanted();
            if !self.make_way(cells, &generation.regime.clone(), runnable) {
                return;
            }
            if let Some(generation) = self.generations.get_mut(&id)
                && let Some(claim) = self.cache.claim(id, generation.reusable_tokens(), cells)
            {
                // What is planned depends on the cache, and a split pass rounds differently.
                if generation.regime.alone.is_none() {
                    self.cache.plan_snapshots(claim.slot, generation.boundaries, claim.shared);
                }
                generation.start(self.cache.cached(claim.slot), &|event| host.emit(id, event));
            }
        }
    }

    /// The slot of a running request that is about to compute much of this one's prompt, as the
    /// first of `n` choices does for the rest, and the length that they share.
    fn prefix_under_way(
        &self,
        waiting: &Generation,
        runnable: &[RequestId],
    ) -> Option<(usize, usize)> {
        self.cache.owners().filter(|id| runnable.contains(id)).find_map(|id| {
            let (slot, running) = (self.cache.slot_of(id)?, self.generations.get(&id)?);
            let least = self.cache.cached(slot) + WORTH_WAITING_FOR;
            (running.regime == waiting.regime && running.tokens.len() >= least)
                .then(|| (slot, shared_prefix(&running.tokens, waiting.reusable_tokens())))
                .filter(|&(_, shared)| shared >= least)
        })
    }

    /// Frees a slot and `cells` under `regime`, unless running requests are in the way. Paused ones
    /// make way, or a reader that never reads could block everyone.
    pub(super) fn make_way(
        &mut self,
        cells: usize,
        regime: &Regime,
        runnable: &[RequestId],
    ) -> bool {
        let limits = self.cache.context.settings();
        let most_seated = if *regime == self.regime { limits.sequences - 1 } else { 0 };
        while self.cache.owners().count() > most_seated
            || self.seated_cells(Generation::cells_wanted) + cells > limits.cells
        {
            let Some(paused) = self.cache.owners().find(|id| !runnable.contains(id)) else {
                return false;
            };
            self.cache.release(paused);
        }
        if *regime != self.regime {
            self.cache.clear();
            self.cache.context.set_adapters(&regime.adapters.weights);
            self.regime = regime.clone();
        }
        true
    }

    pub(super) fn seated_cells(&self, cells: impl Fn(&Generation) -> usize) -> usize {
        self.cache.owners().filter_map(|id| self.generations.get(&id)).map(cells).sum()
    }
}
