//! Admission: which requests have a place in the KV cache.

use lariat_core::{Host, RequestId};

use super::cache_compatibility::CacheCompatibility;
use super::generation::Generation;
use super::stepper::TextStepper;

/// A request waits for another's prefill if that will spare it this many tokens.
const WORTH_WAITING_FOR: usize = 64;

impl TextStepper {
    /// When replies outgrow the cache, a paused request or else the latest gives up its cells.
    /// It keeps its tokens and its sampler, so it later carries on where it was.
    pub(super) fn preempt_overflow(&mut self, runnable: &[RequestId]) {
        while self.admitted_cells(|generation| generation.tokens.len())
            > self.cache.context.settings().cells
        {
            let Some(id) = self.cache.owners().max_by_key(|id| (!runnable.contains(id), *id))
            else {
                return;
            };
            self.cache.release(id);
        }
    }

    /// Admits requests in order while they fit. It stops at a save or a restore of the cache, so
    /// that later requests cannot starve that.
    pub(super) fn admit_waiting(&mut self, runnable: &[RequestId], host: &dyn Host) {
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
            if !self.make_way(cells, &generation.compatibility.clone(), runnable) {
                return;
            }
            if let Some(generation) = self.generations.get_mut(&id)
                && let Some(claim) = self.cache.claim(id, generation.reusable(), cells)
            {
                // A reproducible request takes no snapshots. Where they fall depends on what was
                // cached, and splitting a pass for one changes its rounding.
                if generation.compatibility.alone.is_none() {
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
            (running.compatibility == waiting.compatibility && running.tokens.len() >= least)
                .then(|| (slot, running.key().shared_with(waiting.reusable())))
                .filter(|&(_, shared)| shared >= least)
        })
    }

    /// Frees a slot and `cells` under `compatibility`, unless running requests are in the way. Paused ones
    /// are preempted, or a reader that never reads could block everyone.
    pub(super) fn make_way(
        &mut self,
        cells: usize,
        compatibility: &CacheCompatibility,
        runnable: &[RequestId],
    ) -> bool {
        let limits = self.cache.context.settings();
        let most_admitted =
            if *compatibility == self.compatibility { limits.sequences - 1 } else { 0 };
        while self.cache.owners().count() > most_admitted
            || self.admitted_cells(Generation::cells_wanted) + cells > limits.cells
        {
            let Some(paused) = self.cache.owners().find(|id| !runnable.contains(id)) else {
                return false;
            };
            self.cache.release(paused);
        }
        if *compatibility != self.compatibility {
            self.cache.clear();
            self.cache.context.set_adapters(&compatibility.adapters.weights);
            self.compatibility = compatibility.clone();
        }
        true
    }

    pub(super) fn admitted_cells(&self, cells: impl Fn(&Generation) -> usize) -> usize {
        self.cache.owners().filter_map(|id| self.generations.get(&id)).map(cells).sum()
    }
}
