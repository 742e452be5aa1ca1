//! The KV cache as one slot for each sequence id, with the tokens that each holds.

use lariat_core::RequestId;

use super::media::UNPOSITIONED;
use crate::ffi::{Context, Token};

#[derive(Default)]
struct Slot {
    /// The tokens whose cells are in the cache. They stay after the request, for the next to reuse.
    tokens: Vec<Token>,
    /// How many positions they take.
    positions: usize,
    owner: Option<RequestId>,
    /// When it was last released, by the count of releases.
    last_used: u64,
}

impl Slot {
    /// The greatest length, up to `length`, that does not cut through an image or a sound.
    fn cut_at_most(&self, length: usize) -> usize {
        match self.tokens.get(length) {
            Some(..0) => self.tokens[..length]
                .iter()
                .rposition(|&token| token >= 0)
                .map_or(0, |text| text + 1),
            _ => length,
        }
    }
}

fn positions(tokens: &[Token]) -> usize {
    tokens.iter().filter(|&&token| token != UNPOSITIONED).count()
}

pub struct Slots {
    pub context: Context,
    slots: Vec<Slot>,
    /// A recurrent model's state can only be extended: never cut, shared or repaired.
    recurrent: bool,
    releases: u64,
}

impl Slots {
    pub fn new(context: Context, recurrent: bool) -> Self {
        let slots = (0..context.settings().sequences).map(|_| Slot::default()).collect();
        Self { context, slots, recurrent, releases: 0 }
    }

    pub fn slot_of(&self, id: RequestId) -> Option<usize> {
        self.slots.iter().position(|slot| slot.owner == Some(id))
    }

    pub fn owners(&self) -> impl Iterator<Item = RequestId> {
        self.slots.iter().filter_map(|slot| slot.owner)
    }

    pub fn cached(&self, slot: usize) -> usize {
        self.slots[slot].tokens.len()
    }

    /// The position of the slot's next token.
    pub fn position(&self, slot: usize) -> usize {
        self.slots[slot].positions
    }

    pub fn is_recurrent(&self) -> bool {
        self.recurrent
    }

    /// Empties every slot, none of which has an owner.
    pub fn clear(&mut self) {
        (0..self.slots.len()).for_each(|slot| self.truncate(slot, 0));
        self.slots.fill_with(Slot::default);
    }

    /// Gives `id` a free slot that holds the longest prefix of `tokens` found in any slot.
    pub fn claim(&mut self, id: RequestId, tokens: &[Token]) -> Option<usize> {
        let spare = self.stalest(|_| true)?;
        let (best, shared) = (self.slots.iter().enumerate())
            .map(|(index, slot)| {
                (
                    index,
                    slot.cut_at_most(
                        slot.tokens.iter().zip(tokens).take_while(|(a, b)| a == b).count(),
                    ),
                )
            })
            .max_by_key(|&(index, shared)| (shared, self.slots[index].owner.is_none()))?;

        // Taking over a slot that mostly holds something else would cost another chat its cache.
        let continues = self.slots[best].owner.is_none() && shared * 2 > self.cached(best);
        let slot = if continues { best } else { spare };
        if slot == best {
            self.truncate(slot, shared);
        } else {
            self.truncate(slot, 0);
            if !self.recurrent {
                self.extend(slot, &tokens[..shared]);
                self.context.share_prefix(best, slot, self.position(slot));
            }
        }
        self.slots[slot].owner = Some(id);
        Some(slot)
    }

    pub fn release(&mut self, id: RequestId) {
        if let Some(slot) = self.slot_of(id) {
            self.releases += 1;
            self.slots[slot].owner = None;
            self.slots[slot].last_used = self.releases;
        }
    }

    /// Shortens free slots, stalest first, until `cells` more fit. Shared cells are counted once
    /// for each slot, which errs on the safe side.
    pub fn make_room(&mut self, cells: usize) {
        loop {
            let used: usize = self.slots.iter().map(|slot| slot.tokens.len()).sum();
            let excess = (used + cells).saturating_sub(self.context.settings().cells);
            match self.stalest(|slot| !slot.tokens.is_empty()) {
                Some(slot) if excess > 0 => {
                    self.truncate(slot, self.cached(slot).saturating_sub(excess))
                }
                _ => return,
            }
        }
    }

    /// Records tokens that a pass has put in the cache.
    pub fn extend(&mut self, slot: usize, tokens: &[Token]) {
        self.slots[slot].tokens.extend_from_slice(tokens);
        self.slots[slot].positions += positions(tokens);
    }

    /// Removes whatever a broken-off pass or a wrong guess left behind.
    pub fn repair(&mut self, slot: usize) {
        self.truncate(slot, if self.recurrent { 0 } else { self.cached(slot) });
    }

    fn truncate(&mut self, index: usize, length: usize) {
        let slot = &mut self.slots[index];
        slot.positions -= positions(&slot.tokens.split_off(slot.cut_at_most(length)));
        if !self.context.truncate(index, slot.positions) {
            self.context.truncate(index, 0);
            (slot.tokens, slot.positions) = Default::default();
        }
    }

    fn stalest(&self, eligible: impl Fn(&Slot) -> bool) -> Option<usize> {
        (self.slots.iter().enumerate())
            .filter(|(_, slot)| slot.owner.is_none() && eligible(slot))
            .min_by_key(|(_, slot)| (!slot.tokens.is_empty(), slot.last_used))
            .map(|(index, _)| index)
    }
}
