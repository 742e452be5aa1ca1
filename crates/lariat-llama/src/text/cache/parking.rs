//! Moves idle sequences out of llama.cpp's cache, and back when their chat goes on.
//!
//! Attention scans every cell up to the last one in use, whoever it belongs to, so an idle chat
//! slows the others. Parking also lets more chats stay cached than there are slots or cells.

use super::budget::SavedState;
use super::{Key, KvCache, Sequence};
use crate::ffi::Extent;

/// Copying a token's cells out and back is at least this many times as fast as computing them.
pub(super) const COPY_ADVANTAGE: usize = 64;
/// Copying a cell costs about as much as this many tokens' scans of it.
const SCANS_A_COPY: usize = 64;
/// llama.cpp rounds the cells that it scans up to a multiple of this, so fewer may cost nothing.
const SCAN_STEP: usize = 256;
/// A sequence with fewer tokens of its own is computed again in no time.
const FEWEST_WORTH_PARKING: usize = 64;
/// Each request compares its prompt with every one.
const MAX_PARKED: usize = 64;

#[derive(Clone)]
pub struct Parked {
    pub sequence: Sequence,
    state: SavedState,
}

/// Whether copying `length` cells pays, if `work` tokens then need not scan `removed` others.
fn repays(removed: usize, work: usize, length: usize) -> bool {
    removed.saturating_mul(work) >= SCANS_A_COPY * length
}

impl KvCache {
    /// Takes other chats' cells out of the way of a slot that will grow to `cells`, starting with `prompt`.
    pub fn clear_way(&mut self, slot: usize, prompt: Key, cells: usize) {
        let (length, work) = (self.cached(slot), cells.saturating_sub(self.cached(slot)));
        let others = |cache: &Self| {
            let others = (0..cache.slots.len()).filter(|&other| other != slot);
            others.map(|other| cache.unshared(other, prompt)).sum::<usize>()
        };
        self.slots[slot].gaps = self.slots[slot].gaps.max(others(self));
        self.park_idle(prompt, work);

        // Its own cells may now lie beyond a stretch of empty ones, which are scanned all the same.
        let holes = self.slots[slot].gaps.saturating_sub(others(self));
        if length == 0 {
            self.slots[slot].gaps -= holes;
        } else if self.kind.has_cells()
            && holes >= SCAN_STEP
            && repays(holes, work, length)
            && self.budget.has_room(self.context.saved_size(slot, Extent::Whole))
            && let Ok(state) = self.context.save(slot, Extent::Whole)
        {
            // A restore fills the first free cells.
            self.slots[slot].gaps -= holes;
            if self.context.restore(slot, Extent::Whole, &state).is_err() {
                self.empty(slot);
            }
        }
    }

    /// Parks the idle slots that would slow `work` tokens of a prompt by more than that costs.
    pub(super) fn park_idle(&mut self, prompt: Key, work: usize) {
        let idle: Vec<_> =
            self.idle_slots().into_iter().map(|slot| (slot, self.unshared(slot, prompt))).collect();
        if self.kind.has_cells() && idle.iter().map(|(_, cells)| cells).sum::<usize>() >= SCAN_STEP
        {
            for (slot, unshared) in idle {
                // One that is too large to park stays, since losing it would cost far more.
                if repays(unshared, work, self.cached(slot)) && self.park_copy(slot, 0) {
                    self.empty(slot);
                }
            }
        }
    }

    /// Parks or shortens idle slots, the least recently used first, until `cells` more fit. Shared
    /// cells are counted once for each slot, which errs on the safe side.
    pub fn make_room(&mut self, cells: usize) {
        let excess = |cache: &Self| {
            let used: usize = cache.slots.iter().map(|slot| slot.sequence.len()).sum();
            (used + cells).saturating_sub(cache.context.settings().cells)
        };
        if !self.kind.has_cells() || excess(self) == 0 {
            return;
        }
        for slot in self.idle_slots() {
            match excess(self) {
                0 => return,
                _ if self.park_copy(slot, 0) => self.empty(slot),
                excess => drop(self.cut(slot, self.cached(slot).saturating_sub(excess))),
            }
        }
    }

    /// Empties an idle slot for another request, parking what it held if possible.
    pub(super) fn evict(&mut self, slot: usize) {
        self.park_copy(slot, 0);
        self.empty(slot);
    }

    /// Parks a copy of an idle slot, of which the first `staying` tokens are not about to be lost.
    /// False if it was worth keeping and could not be.
    pub(super) fn park_copy(&mut self, slot: usize, staying: usize) -> bool {
        let sequence = &self.slots[slot].sequence;
        let in_slots = self.slots.iter().enumerate().filter(|(other, _)| *other != slot);
        let others = (in_slots.map(|(_, other)| &other.sequence))
            .chain(self.parked.iter().map(|parked| &parked.sequence));
        let elsewhere =
            others.map(|other| self.covered_by(sequence, other)).fold(staying, usize::max);
        let own = sequence.len() - elsewhere;
        if own < FEWEST_WORTH_PARKING || own * COPY_ADVANTAGE < sequence.len() {
            return true;
        }
        let bytes = self.context.saved_size(slot, Extent::Whole);
        let needed = sequence.snapshots.iter().filter(|kept| sequence.serves_a_boundary(kept));
        if bytes + needed.map(|snapshot| snapshot.state.len()).sum::<usize>() > self.budget.limit
            || !self.drop_parked(bytes)
        {
            return false;
        }
        let Ok(state) = self.context.save(slot, Extent::Whole) else { return false };
        let (sequence, state) = (self.slots[slot].sequence.clone(), self.budget.keep(state));
        let place = self.parked.partition_point(|old| old.sequence.last_used < sequence.last_used);
        self.parked.insert(place, Parked { sequence, state });
        self.parked.drain(..self.parked.len().saturating_sub(MAX_PARKED));
        true
    }

    /// Brings a parked sequence back into an empty slot.
    pub(super) fn unpark(&mut self, parked: Parked, slot: usize) {
        self.make_room(parked.sequence.len());
        match self.context.restore(slot, Extent::Whole, &parked.state) {
            Ok(_) => self.slots[slot].sequence = parked.sequence,
            Err(_) => self.empty(slot),
        }
    }

    /// Drops spare snapshots and then parked sequences, the least recently used first, until
    /// `bytes` fit. True if they do.
    pub(super) fn drop_parked(&mut self, bytes: usize) -> bool {
        while !self.drop_spare_snapshots(bytes) && !self.parked.is_empty() {
            self.parked.remove(0);
        }
        self.budget.has_room(bytes)
    }

    /// How many tokens of `sequence` could be had from `other` for as long as that is kept.
    fn covered_by(&self, sequence: &Sequence, other: &Sequence) -> usize {
        let shared = other.key().shared_with(sequence.key());
        match self.kind.needs_snapshots() && shared < other.len() {
            true => other.snapshot_within(shared).map_or(0, |snapshot| snapshot.length),
            false => shared,
        }
    }

    /// The cells of a slot that a prompt has no use for.
    fn unshared(&self, slot: usize, prompt: Key) -> usize {
        self.cached(slot) - self.slots[slot].sequence.key().shared_with(prompt)
    }
}
