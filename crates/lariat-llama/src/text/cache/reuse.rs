//! Prefix reuse: finds the cached sequence that saves a prompt the most, and gives it a slot.

use lariat_core::RequestId;

use super::parking::{COPY_ADVANTAGE, Parked};
use super::{Key, KvCache, Sequence};
use crate::ffi::Extent;

/// What a cached sequence has to offer to a prompt.
#[derive(Clone, Copy)]
struct Match {
    shared: usize,
    /// How many of the shared tokens it can carry on from.
    reusable: usize,
}

/// A slot that a request has been given.
pub struct Claim {
    pub slot: usize,
    /// The longest prefix that the prompt has in common with any cached sequence. The slot holds
    /// less where the cache could not be cut there.
    pub shared: usize,
}

impl KvCache {
    /// Gives `id` a slot that holds the longest usable prefix of `prompt`, if any slot is idle.
    /// The request is expected to grow to `cells`.
    pub fn claim(&mut self, id: RequestId, prompt: Key, cells: usize) -> Option<Claim> {
        let spare = *self.idle_slots().first()?;
        let in_slots: Vec<_> = (self.slots.iter().enumerate())
            .map(|(index, slot)| self.offer(&slot.sequence, self.oldest_position(index), prompt))
            .collect();
        let in_parked: Vec<_> = (self.parked.iter())
            .map(|Parked { sequence, .. }| {
                let oldest = self.kind.oldest_saved(sequence.position_after(sequence.len()));
                self.offer(sequence, oldest, prompt)
            })
            .collect();
        let can_take_over = |slot: usize| {
            let is_continued = self.slots[slot].sequence.is_continued_by(in_slots[slot].shared);
            self.slots[slot].owner.is_none() && is_continued
        };
        let best = (0..in_slots.len())
            .max_by_key(|&slot| (in_slots[slot].reusable, can_take_over(slot)))?;
        let reusable = in_slots[best].reusable;

        let slot = if let Some(index) = self.best_parked(&in_parked, reusable) {
            let parked = match self.parked[index].sequence.is_continued_by(in_parked[index].shared)
            {
                true => self.parked.remove(index),
                false => self.parked[index].clone(),
            };
            self.evict(spare);
            self.park_idle(prompt, cells - in_parked[index].reusable);
            self.unpark(parked, spare);
            self.cut(spare, in_parked[index].reusable.min(self.cached(spare)));
            spare
        } else if reusable == 0 {
            self.evict(spare);
            spare
        } else if can_take_over(best) {
            self.cut(best, reusable);
            best
        } else if best == spare {
            self.park_copy(best, reusable);
            self.cut(best, reusable);
            best
        } else {
            self.evict(spare);
            self.fork(best, spare, reusable);
            spare
        };
        self.slots[slot].owner = Some(id);
        self.slots[slot].sequence.salt = prompt.salt.clone();
        let shared = in_slots.iter().chain(&in_parked).map(|offer| offer.shared).max()?;
        Some(Claim { slot, shared })
    }

    fn offer(&self, sequence: &Sequence, oldest: usize, prompt: Key) -> Match {
        let shared = sequence.key().shared_with(prompt);
        let reusable = match self.reaches(sequence, oldest, shared) {
            true => shared,
            false => sequence.snapshot_within(shared).map_or(0, |snapshot| snapshot.length),
        };
        Match { shared, reusable }
    }

    /// The parked sequence that offers most, if it fits beside the running ones and its lead over
    /// the best slot repays copying it back.
    fn best_parked(&self, offers: &[Match], in_slot: usize) -> Option<usize> {
        let running = self.slots.iter().filter(|slot| slot.owner.is_some());
        let free = (self.context.settings().cells)
            .saturating_sub(running.map(|slot| slot.sequence.len()).sum());
        let is_worth_it = |&index: &usize| {
            let length = self.parked[index].sequence.len();
            length <= free
                && offers[index].reusable.saturating_sub(in_slot) * COPY_ADVANTAGE >= length
        };
        (0..offers.len()).filter(is_worth_it).max_by_key(|&index| offers[index].reusable)
    }

    /// Gives the empty slot `to` the first `length` tokens of `from`.
    fn fork(&mut self, from: usize, to: usize, length: usize) {
        self.context.share(from, to);
        self.slots[to].sequence = self.slots[from].sequence.clone();
        self.slots[to].gaps = self.slots[from].gaps;
        // llama.cpp never overwrites a window's cell while two sequences share it, so shared cells
        // would fill the window's small cache. Restoring gives a sequence cells of its own.
        if self.cut(to, length) && self.kind.needs_snapshots() {
            let own = self.context.save(to, Extent::Uncuttable);
            if own.and_then(|own| self.context.restore(to, Extent::Uncuttable, &own)).is_err() {
                self.empty(to);
            }
        }
    }
}
