//! Continuous batching: decides who is in each model pass, and runs it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use lariat_core::{Event, Host, Output, Progress, RequestId, Result, Stage};

use super::generation::Generation;
use super::pace::Pace;
use super::slots::Slots;
use crate::ffi::{Batch, Candidates, Context, Decoded};

pub struct TextStepper {
    generations: HashMap<RequestId, Generation>,
    slots: Slots,
    pace: Pace,
    candidates: Candidates,
    /// Only the CPU has an abort hook.
    abortable: bool,
}

/// One request's part in a pass.
struct Share {
    id: RequestId,
    slot: usize,
    tokens: Range<usize>,
}

impl TextStepper {
    pub fn new(context: Context, recurrent: bool, abortable: bool) -> Self {
        Self {
            generations: HashMap::new(),
            slots: Slots::new(context, recurrent),
            pace: Pace::default(),
            candidates: Candidates::default(),
            abortable,
        }
    }

    pub fn add(&mut self, id: RequestId, generation: Generation) {
        self.generations.insert(id, generation);
    }

    pub fn remove(&mut self, id: RequestId) {
        self.generations.remove(&id);
        self.slots.release(id);
    }

    pub fn rest(&self) {
        self.slots.context.rest();
    }

    pub fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.unseat_overflow(runnable);
        self.seat_waiting(runnable, host);
        let mut shares = self.plan(runnable);
        shares.retain(|share| host.enter(share.id));
        if !shares.is_empty() {
            self.run(&shares, host);
        }
    }

    /// When replies outgrow the cache, a paused request or else the latest gives up its cells.
    /// It keeps its tokens and its sampler, so it later carries on where it was.
    fn unseat_overflow(&mut self, runnable: &[RequestId]) {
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

    /// Seats requests in order while they fit. Paused ones make way, or a reader that never
    /// reads could block everyone.
    fn seat_waiting(&mut self, runnable: &[RequestId], host: &dyn Host) {
        let limits = self.slots.context.settings();
        for &id in runnable {
            let Some(wanted) = self.generations.get(&id).map(Generation::cells_wanted) else {
                continue;
            };
            if self.slots.slot_of(id).is_some() {
                continue;
            }
            while self.slots.owners().count() == limits.sequences
                || self.seated_cells(Generation::cells_wanted) + wanted > limits.cells
            {
                let Some(paused) = self.slots.owners().find(|id| !runnable.contains(id)) else {
                    return;
                };
                self.slots.release(paused);
            }
            if let Some(generation) = self.generations.get_mut(&id)
                && let Some(slot) = self.slots.claim(id, &generation.tokens)
            {
                generation.start(self.slots.cached(slot), &|event| host.emit(id, event));
            }
        }
    }

    fn seated_cells(&self, cells: impl Fn(&Generation) -> usize) -> usize {
        self.slots.owners().filter_map(|id| self.generations.get(&id)).map(cells).sum()
    }

    /// Every request that is replying gets its token, and prompts share what time is left.
    fn plan(&self, runnable: &[RequestId]) -> Vec<Share> {
        let (mut shares, prompts): (Vec<_>, Vec<_>) = (runnable.iter())
            .filter_map(|&id| {
                let slot = self.slots.slot_of(id)?;
                Some(Share {
                    id,
                    slot,
                    tokens: self.slots.cached(slot)..self.generations.get(&id)?.tokens.len(),
                })
            })
            .partition(|share| share.tokens.len() == 1);

        let mut budget = self.pace.shared_slice();
        if let Some(first) = prompts.first().filter(|_| self.abortable && shares.is_empty()) {
            // Alone in the pass, a long prompt can take a large slice: its cancel aborts the graph.
            budget = budget.max(first.tokens.len().min(self.pace.sole_slice()));
        }
        budget = budget.min(self.slots.context.settings().batch - shares.len());
        for mut share in prompts {
            let taken = share.tokens.len().min(budget);
            if taken > 0 {
                budget -= taken;
                share.tokens.end = share.tokens.start + taken;
                shares.push(share);
            }
        }
        shares
    }

    fn run(&mut self, shares: &[Share], host: &dyn Host) {
        let mut batch = Batch::default();
        let (mut outputs, mut cancels) = (Vec::new(), Vec::new());
        for Share { id, slot, tokens } in shares {
            let generation = &self.generations[id];
            let is_last = tokens.end == generation.tokens.len();
            outputs.push(batch.push(
                *slot,
                tokens.start,
                &generation.tokens[tokens.clone()],
                is_last,
            ));
            cancels.push(&generation.cancel);
        }
        let (size, began) = (batch.len(), Instant::now());
        self.slots.make_room(size);
        let decoded = self.slots.context.decode(batch, &|| {
            host.checkpoint();
            cancels.iter().all(|cancel| cancel.is_cancelled())
        });

        if decoded == Ok(Decoded::Whole) {
            self.pace.record(size, began.elapsed());
        }
        for (share, output) in shares.iter().zip(outputs) {
            let outcome = match &decoded {
                Ok(Decoded::Whole) => self.absorb(share, output, host).transpose(),
                broken_off => {
                    self.slots.repair(share.slot);
                    broken_off.as_ref().err().cloned().map(Err)
                }
            };
            if let Some(outcome) = outcome {
                self.remove(share.id);
                host.finish(share.id, outcome);
            }
        }
    }

    /// Moves a request past a whole pass, and returns its result if that completed it.
    fn absorb(
        &mut self,
        share: &Share,
        output: Option<usize>,
        host: &dyn Host,
    ) -> Result<Option<Output>> {
        let Some(generation) = self.generations.get_mut(&share.id) else { return Ok(None) };
        self.slots.extend(share.slot, &generation.tokens[share.tokens.clone()]);
        let emit = |event| host.emit(share.id, event);
        let Some(index) = output else {
            let (done, total) = (share.tokens.end as u64, generation.tokens.len() as u64);
            emit(Event::Progress(Progress::new(Stage::Prefill, "", done, Some(total))));
            return Ok(None);
        };
        self.candidates.fill(self.slots.context.logits(index)?)?;
        Ok(generation
            .advance(&mut self.candidates, &emit)?
            .map(|reply| Output::Reply(Box::new(reply))))
    }
}
