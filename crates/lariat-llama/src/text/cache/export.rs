//! A slot as bytes, for a saved chat.
//!
//! First comes llama.cpp's own state. Any snapshots follow, each as its length in tokens and its
//! size in bytes, both 64-bit and little-endian, and then the bytes.

use lariat_core::{Error, Result};

use super::sequence::Snapshot;
use super::{Boundaries, KvCache};
use crate::ffi::{Extent, Token};

impl KvCache {
    /// The slot's state, with the snapshots that regenerating or editing its last turn needs.
    pub fn export(&mut self, slot: usize) -> Result<Vec<u8>> {
        let mut bytes = self.context.save(slot, Extent::Whole)?;
        let sequence = &self.slots[slot].sequence;
        for snapshot in &sequence.snapshots {
            if snapshot.length < sequence.len() && sequence.serves_a_boundary(snapshot) {
                let sizes = [snapshot.length, snapshot.state.len()];
                bytes.extend(sizes.into_iter().flat_map(|size| (size as u64).to_le_bytes()));
                bytes.extend_from_slice(&snapshot.state);
            }
        }
        Ok(bytes)
    }

    /// Fills an empty slot with what [`export`](Self::export) gave for `tokens`.
    pub fn import(&mut self, slot: usize, tokens: &[Token], bytes: &[u8]) -> Result<()> {
        self.make_room(tokens.len());
        self.read(slot, tokens, bytes).inspect_err(|_| self.empty(slot))
    }

    fn read(&mut self, slot: usize, tokens: &[Token], bytes: &[u8]) -> Result<()> {
        let mut rest = &bytes[self.context.restore(slot, Extent::Whole, bytes)?..];
        self.slots[slot].sequence.extend(tokens);
        // Early versions could save a window of which another chat had overwritten a part.
        if self.kind.can_take_back()
            && !self.kind.can_cut(self.oldest_position(slot), self.position(slot))
        {
            return Err(Error::model("the saved cache lacks a part of its sliding window"));
        }
        let mut boundaries = Boundaries { last_message: 0, history_end: tokens.len() };
        while !rest.is_empty() {
            let (length, state) = next_snapshot(&mut rest)
                .filter(|(length, _)| (boundaries.last_message + 1..tokens.len()).contains(length))
                .ok_or_else(|| Error::model("a snapshot in the saved cache is damaged"))?;
            match boundaries.last_message {
                0 => boundaries.last_message = length,
                _ => boundaries.history_end = length,
            }
            self.slots[slot].sequence.boundaries = boundaries;
            if state.len() <= self.budget.limit && self.drop_parked(state.len()) {
                let state = self.budget.keep(state.to_vec());
                self.slots[slot].sequence.snapshots.push(Snapshot { length, state });
            }
        }
        self.slots[slot].sequence.boundaries = boundaries;
        Ok(())
    }
}

fn next_snapshot<'a>(rest: &mut &'a [u8]) -> Option<(usize, &'a [u8])> {
    let mut number =
        || usize::try_from(u64::from_le_bytes(*rest.split_off(..8)?.first_chunk()?)).ok();
    let (length, size) = (number()?, number()?);
    Some((length, rest.split_off(..size)?))
}
