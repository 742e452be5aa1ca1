//! When snapshots are taken, and what gives way when their memory runs out.

use super::sequence::Snapshot;
use super::{Boundaries, KvCache};
use crate::ffi::Extent;

/// The most that one sequence keeps.
const MAX_SNAPSHOTS: usize = 6;
/// A snapshot costs a copy and splits a pass in two, so one that will probably be used must save
/// this many tokens over the one before it.
const LIKELY_SAVING: usize = 16;
/// The same for one that only an edit or another chat would use.
const UNLIKELY_SAVING: usize = 128;
/// A long prefill takes one between passes this often. It bounds what a cancel loses.
const INTERVAL: usize = 1024;

impl KvCache {
    /// Notes the boundaries of the prompt that a slot now serves, and plans snapshots for them.
    /// Where the prompt departs from another at `shared`, a third is likely to depart too.
    pub fn plan_snapshots(&mut self, slot: usize, boundaries: Boundaries, shared: usize) {
        self.slots[slot].sequence.boundaries = boundaries;
        let mut wanted = [
            (shared, UNLIKELY_SAVING),
            (boundaries.last_message, UNLIKELY_SAVING),
            (boundaries.history_end, LIKELY_SAVING),
        ];
        wanted.sort_unstable();
        wanted.into_iter().for_each(|(length, saving)| self.plan(slot, length, saving));
    }

    /// Plans a snapshot for another request, which is waiting to share `length` tokens.
    pub fn plan_shared_snapshot(&mut self, slot: usize, length: usize) {
        self.plan(slot, length, LIKELY_SAVING);
    }

    fn plan(&mut self, slot: usize, length: usize, least_saving: usize) {
        let slot = &mut self.slots[slot];
        let taken = slot.sequence.snapshots.iter().map(|snapshot| snapshot.length);
        let before =
            taken.chain(slot.planned.iter().copied()).filter(|&other| other <= length).max();
        if self.kind.needs_snapshots() && length - before.unwrap_or(0) >= least_saving {
            slot.planned.push(length);
        }
    }

    /// The length at which the slot's next pass must end, for a snapshot to be taken there.
    pub fn next_stop(&self, slot: usize) -> usize {
        let ahead = self.slots[slot].planned.iter().filter(|&&length| length > self.cached(slot));
        ahead.copied().min().unwrap_or(usize::MAX)
    }

    /// Takes a snapshot of a slot whose prefill is about to go on, if one is due.
    pub fn snapshot_if_due(&mut self, slot: usize) {
        let length = self.cached(slot);
        let last = self.slots[slot].sequence.snapshots.last().map_or(0, |last| last.length);
        let is_planned = length > last && self.slots[slot].planned.contains(&length);
        if !(is_planned || self.kind.needs_snapshots() && length - last >= INTERVAL) {
            return;
        }
        if self.slots[slot].sequence.snapshots.len() >= MAX_SNAPSHOTS {
            self.slots[slot].sequence.drop_spare_snapshot();
        }
        let bytes = self.context.saved_size(slot, Extent::Uncuttable);
        let has_room = match is_planned {
            true => self.free_for_planned(slot, bytes),
            false => self.drop_spare_snapshots(bytes),
        };
        if has_room && let Ok(state) = self.context.save(slot, Extent::Uncuttable) {
            let state = self.budget.keep(state);
            self.slots[slot].sequence.snapshots.push(Snapshot { length, state });
        }
    }

    /// Drops snapshots that serve no boundary until `bytes` fit, the least recently used sequence's
    /// first. True if they do.
    pub(super) fn drop_spare_snapshots(&mut self, bytes: usize) -> bool {
        let in_slots = self.slots.iter_mut().map(|slot| (slot.owner.is_some(), &mut slot.sequence));
        let parked = self.parked.iter_mut().map(|parked| (false, &mut parked.sequence));
        let mut sequences: Vec<_> = in_slots.chain(parked).collect();
        sequences.sort_by_key(|(is_running, sequence)| (*is_running, sequence.last_used));
        for (_, sequence) in sequences {
            while !self.budget.has_room(bytes)
                && bytes <= self.budget.limit
                && sequence.drop_spare_snapshot()
            {}
        }
        self.budget.has_room(bytes)
    }

    /// The chat in use is the likeliest to come back, so in the end every idle one gives way to it,
    /// and then its own older snapshots do.
    fn free_for_planned(&mut self, slot: usize, bytes: usize) -> bool {
        if bytes <= self.budget.limit && !self.drop_parked(bytes) {
            for other in self.idle_slots().into_iter().chain([slot]) {
                let snapshots = &mut self.slots[other].sequence.snapshots;
                while !self.budget.has_room(bytes) && !snapshots.is_empty() {
                    snapshots.remove(0);
                }
            }
        }
        self.budget.has_room(bytes)
    }
}
