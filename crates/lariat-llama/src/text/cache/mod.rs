//! The KV cache. Everything that cuts or copies a sequence goes through [`KvCache`], which knows
//! what the model's [`CacheKind`] allows.
//!
//! A *slot* is one of llama.cpp's sequence ids. It keeps its tokens after a request, for the next
//! to reuse. A *snapshot* is a copy of the part that cannot be cut, to go back to. A *parked*
//! sequence has been moved out of its slot into ordinary memory.

mod boundaries;
mod budget;
mod export;
mod kind;
mod parking;
mod reuse;
mod sequence;
mod snapshots;

pub use boundaries::Boundaries;
use budget::Budget;
pub use kind::CacheKind;
use lariat_core::RequestId;
use parking::Parked;
pub use sequence::{Key, Salt, UNPOSITIONED};
use sequence::{Sequence, whole_media};

use crate::ffi::{Context, Extent, Token};

#[derive(Default)]
struct Slot {
    sequence: Sequence,
    owner: Option<RequestId>,
    /// The lengths at which the owner's prefill is to stop for a snapshot.
    planned: Vec<usize>,
    /// Roughly how many cells of other sequences have lain before or between its own.
    gaps: usize,
}

pub struct KvCache {
    pub context: Context,
    kind: CacheKind,
    slots: Vec<Slot>,
    parked: Vec<Parked>,
    budget: Budget,
    releases: u64,
}

impl KvCache {
    /// `budget` is the bytes that snapshots and parked sequences may take.
    pub fn new(context: Context, kind: CacheKind, budget: usize) -> Self {
        let slots = (0..context.settings().sequences).map(|_| Slot::default()).collect();
        Self { context, kind, slots, parked: Vec::new(), budget: Budget::new(budget), releases: 0 }
    }

    pub fn kind(&self) -> CacheKind {
        self.kind
    }

    pub fn slot_of(&self, id: RequestId) -> Option<usize> {
        self.slots.iter().position(|slot| slot.owner == Some(id))
    }

    pub fn owners(&self) -> impl Iterator<Item = RequestId> {
        self.slots.iter().filter_map(|slot| slot.owner)
    }

    /// How many tokens a slot holds.
    pub fn cached(&self, slot: usize) -> usize {
        self.slots[slot].sequence.len()
    }

    /// The position of the slot's next token.
    pub fn position(&self, slot: usize) -> usize {
        self.slots[slot].sequence.position_after(self.cached(slot))
    }

    /// Forgets everything. No slot has an owner.
    pub fn clear(&mut self) {
        (0..self.slots.len()).for_each(|slot| self.empty(slot));
        self.parked.clear();
    }

    pub fn release(&mut self, id: RequestId) {
        if let Some(slot) = self.slot_of(id).map(|slot| &mut self.slots[slot]) {
            self.releases += 1;
            (slot.owner, slot.sequence.last_used) = (None, self.releases);
            slot.planned.clear();
        }
    }

    /// Records tokens that a pass has put in the cache.
    pub fn extend(&mut self, slot: usize, tokens: &[Token]) {
        self.slots[slot].sequence.extend(tokens);
        for (index, other) in self.slots.iter_mut().enumerate() {
            if index != slot && other.owner.is_some() {
                other.gaps += tokens.len();
            }
        }
    }

    /// Removes what the last pass added to a slot beyond the tokens that were recorded: a wrong
    /// draft. The kind must [allow it](CacheKind::can_take_back).
    pub fn take_back(&mut self, slot: usize) {
        if !self.context.truncate(slot, self.position(slot)) {
            self.empty(slot);
        }
    }

    /// Makes the cache right again after a pass over these slots was aborted or failed.
    pub fn recover_from_pass(&mut self, slots: &[usize]) {
        match slots {
            _ if self.kind.can_take_back() => slots.iter().for_each(|&slot| self.take_back(slot)),
            &[slot] => self.rewind(slot, self.cached(slot)),
            // To put the states of a pass side by side, llama.cpp moves those of bystanders too.
            _ => (0..self.slots.len()).for_each(|slot| self.rewind(slot, self.cached(slot))),
        }
    }

    /// Makes a slot right again after an image or a sound was broken off, perhaps several passes in.
    pub fn recover_from_media(&mut self, slot: usize) {
        if self.kind.can_cut(self.oldest_position(slot), self.position(slot)) {
            self.take_back(slot);
        } else {
            self.rewind(slot, self.cached(slot));
        }
    }

    /// Whether a sequence with cells from `oldest` on can carry on from `length` with no snapshot.
    fn reaches(&self, sequence: &Sequence, oldest: usize, length: usize) -> bool {
        length == sequence.len() || self.kind.can_cut(oldest, sequence.position_after(length))
    }

    /// Cuts a slot to `length`, or as near below it as the kind allows. True if it got there
    /// without a snapshot.
    fn cut(&mut self, slot: usize, length: usize) -> bool {
        let sequence = &self.slots[slot].sequence;
        let length = whole_media(sequence.tokens(), length);
        let in_place = length > 0 && self.reaches(sequence, self.oldest_position(slot), length);
        if in_place {
            self.slots[slot].sequence.truncate(length);
            self.take_back(slot);
        } else {
            self.rewind(slot, length);
        }
        in_place
    }

    /// Goes back to the slot's last snapshot within `length`, or to nothing.
    fn rewind(&mut self, slot: usize, length: usize) {
        match self.slots[slot].sequence.snapshot_within(length).cloned() {
            Some(to) if self.context.restore(slot, Extent::Uncuttable, &to.state).is_ok() => {
                self.slots[slot].sequence.truncate(to.length);
                self.take_back(slot);
            }
            _ => self.empty(slot),
        }
    }

    fn empty(&mut self, slot: usize) {
        self.context.truncate(slot, 0);
        self.slots[slot].sequence.truncate(0);
        self.slots[slot].gaps = 0;
    }

    fn oldest_position(&self, slot: usize) -> usize {
        self.context.oldest_position(slot).unwrap_or(usize::MAX)
    }

    /// The slots that have no owner, the empty ones first and then the least recently used.
    fn idle_slots(&self) -> Vec<usize> {
        let mut idle: Vec<_> =
            (0..self.slots.len()).filter(|&slot| self.slots[slot].owner.is_none()).collect();
        idle.sort_by_key(|&slot| (self.cached(slot) > 0, self.slots[slot].sequence.last_used));
        idle
    }
}
