//! Admission: which requests have a place in the KV cache.

use lariat_core::{Host, RequestId};

use super::generation::Generation;
use super::regime::Regime;
use super::stepper::TextStepper;

impl TextStepper {
    /// When replies outgrow the cache, a paused request or else the latest gives up its cells.
    /// It keeps its tokens and its sampler, so it later carries on where it was.
    pub(super) fn unseat_overflow(&mut self, runnable: &[RequestId]) {
        while self.seated_cells(|generation| generation.tokens.len())
            > self.slots.context.settings().cells
        {
            let Some(id) = self.slots.owners().max_by_key(|id| (!runnable.contains(id), *id))
            else {
                return;
            };
            self.slots.release(id);
        }
    }

    /// Seats requests in order while they fit. It stops at one that is no generation, so that
    /// work on the cache itself gets its turn.
    pub(super) fn seat_waiting(&mut self, runnable: &[RequestId], host: &dyn Host) {
        for &id in runnable {
            if self.slots.slot_of(id).is_some() {
                continue;
            }
            let Some(generation) = self.generations.get(&id) else { return };
            if !self.make_way(generation.cells_wanted(), &generation.regime.clone(), runnable) {
                return;
            }
            if let Some(generation) = self.generations.get_mut(&id)
                && let Some(slot) =
                    self.slots.claim(id, &generation.tokens[..generation.tokens.len() - 1])
            {
                generation.start(self.slots.cached(slot), &|event| host.emit(id, event));
            }
        }
    }

    /// Frees a slot and `cells` under `regime`, unless running requests are in the way. Paused ones
    /// make way, or a reader that never reads could block everyone.
    pub(super) fn make_way(
        &mut self,
        cells: usize,
        regime: &Regime,
        runnable: &[RequestId],
    ) -> bool {
        let limits = self.slots.context.settings();
        let most_seated = if *regime == self.regime { limits.sequences - 1 } else { 0 };
        while self.slots.owners().count() > most_seated
            || self.seated_cells(Generation::cells_wanted) + cells > limits.cells
        {
            let Some(paused) = self.slots.owners().find(|id| !runnable.contains(id)) else {
                return false;
            };
            self.slots.release(paused);
        }
        if *regime != self.regime {
            self.slots.clear();
            self.slots.context.set_adapters(&regime.adapters.weights);
            self.regime = regime.clone();
        }
        true
    }

    pub(super) fn seated_cells(&self, cells: impl Fn(&Generation) -> usize) -> usize {
        self.slots.owners().filter_map(|id| self.generations.get(&id)).map(cells).sum()
    }
}
