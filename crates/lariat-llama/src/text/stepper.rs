//! Continuous batching: decides who is in each model pass, and runs it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use lariat_core::{Event, Host, Output, Progress, RequestId, Result, Stage};

use super::cache::KvCache;
use super::generation::{Generation, LONGEST_RUN};
use super::pace::Pace;
use super::regime::Regime;
use super::threads::ThreadTuner;
use crate::ffi::{Batch, Candidates, Decoded, MAX_OUTPUTS, Token, Watch};

/// The most tokens of text in one pass: llama.cpp's own micro-batch size, at which prefill is fastest.
pub const PASS_TOKENS: usize = 512;
/// Past this, a longer guess saves little more, and a wrong one wastes more.
const LONGEST_GUESS: usize = 31;

pub struct TextStepper {
    pub(super) generations: HashMap<RequestId, Generation>,
    pub(super) cache: KvCache,
    pub(super) regime: Regime,
    pace: Pace,
    /// Absent if the thread count was chosen by the user, or the model is on a GPU.
    tuner: Option<ThreadTuner>,
    candidates: Candidates,
    /// A chunk of media takes seconds and a pass of its own, so text gets as long after each.
    media_due: Instant,
    /// Only the CPU has an abort hook.
    abortable: bool,
}

/// One request's part in a pass.
struct Share {
    id: RequestId,
    slot: usize,
    tokens: Range<usize>,
    guess: Vec<Token>,
    is_reply: bool,
}

impl TextStepper {
    pub fn new(cache: KvCache, on_cpu: bool, adapt_threads: bool) -> Self {
        let threads = cache.context.settings().threads;
        Self {
            generations: HashMap::new(),
            tuner: (on_cpu && adapt_threads).then(|| ThreadTuner::new(threads)),
            cache,
            regime: Regime::default(),
            pace: Pace::default(),
            candidates: Candidates::default(),
            media_due: Instant::now(),
            abortable: on_cpu,
        }
    }

    pub fn add(&mut self, id: RequestId, generation: Generation) {
        self.generations.insert(id, generation);
    }

    pub fn remove(&mut self, id: RequestId) {
        self.generations.remove(&id);
        self.cache.release(id);
    }

    pub fn rest(&self) {
        self.cache.context.rest();
    }

    pub fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.unseat_overflow(runnable);
        self.seat_waiting(runnable, host);
        self.prepare_prefills(runnable);
        let mut shares = self.plan(runnable);
        if (shares.is_empty() || Instant::now() >= self.media_due)
            && self.feed_media(runnable, host)
        {
            return;
        }
        shares.retain(|share| host.enter(share.id));
        if !shares.is_empty() {
            self.add_guesses(&mut shares);
            self.run(&shares, host);
        }
    }

    /// Moves idle chats out of the way of each prompt that is being read, and takes its snapshots.
    fn prepare_prefills(&mut self, runnable: &[RequestId]) {
        for id in runnable.iter().filter(|_| self.regime.alone.is_none()) {
            if let (Some(slot), Some(generation)) =
                (self.cache.slot_of(*id), self.generations.get(id))
                && self.cache.cached(slot) < generation.prompt_len()
                && !generation.cancel.is_cancelled()
            {
                self.cache.clear_way(slot, &generation.tokens, generation.cells_wanted());
                self.cache.snapshot_if_due(slot);
            }
        }
    }

    /// Adds a chunk of media for the first request that has come to one, if any has.
    fn feed_media(&mut self, runnable: &[RequestId], host: &dyn Host) -> bool {
        let Some((id, slot, generation, media)) = runnable.iter().find_map(|&id| {
            let (slot, generation) = (self.cache.slot_of(id)?, self.generations.get(&id)?);
            let media = generation
                .next_media(self.cache.cached(slot))
                .filter(|media| media.cells.start == self.cache.cached(slot))?;
            host.enter(id).then_some((id, slot, generation, media))
        }) else {
            return false;
        };
        host.emit(id, prefill_progress(media.cells.start, generation));
        self.cache.make_room(media.cells.len());
        let (began, position) = (Instant::now(), self.cache.position(slot));
        let watch =
            Watch { cancel: &generation.cancel, alive: &|| host.checkpoint(), on_node: &|_| true };
        let fed = media.encode(&mut self.cache.context, &watch).and_then(|embeddings| {
            let place = (slot, position);
            let decoded = media.decode(embeddings, &mut self.cache.context, place, &watch);
            decoded.inspect_err(|_| self.cache.recover_from_media(slot))
        });
        self.media_due = Instant::now() + began.elapsed();
        match fed {
            Ok(()) => self.cache.extend(slot, &generation.tokens[media.cells.clone()]),
            Err(error) => {
                self.remove(id);
                host.finish(id, Err(error));
            }
        }
        true
    }

    /// Every request that is replying gets its tokens, and prompts share what time is left.
    fn plan(&self, runnable: &[RequestId]) -> Vec<Share> {
        let is_alone = self.regime.alone.is_some();
        let share_of = |&id: &RequestId| {
            let (slot, generation) = (self.cache.slot_of(id)?, self.generations.get(&id)?);
            let start = self.cache.cached(slot);
            let end = if is_alone { generation.pass_end(start) } else { generation.tokens.len() };
            let end = generation.next_media(start).map_or(end, |media| media.cells.start);
            let tokens = start..end.min(self.cache.next_stop(slot));
            let is_reply = start >= generation.prompt_len() && tokens.len() <= LONGEST_RUN;
            Some(Share { id, slot, tokens, guess: Vec::new(), is_reply })
        };
        let (mut shares, prompts): (Vec<_>, Vec<_>) =
            runnable.iter().filter_map(share_of).partition(|share| share.is_reply);

        let mut room = PASS_TOKENS;
        let mut for_prompts = if is_alone { room } else { self.pace.shared_slice() };
        if let Some(first) = prompts.first().filter(|_| self.abortable && shares.is_empty()) {
            // Alone in the pass, a long prompt can take a large slice: its cancel aborts the graph.
            for_prompts = for_prompts.max(first.tokens.len().min(self.pace.sole_slice()));
        }
        shares.extend(prompts);
        shares.retain_mut(|share| {
            let taken =
                share.tokens.len().min(if share.is_reply { room } else { room.min(for_prompts) });
            room -= taken;
            for_prompts -= if share.is_reply { 0 } else { taken };
            share.tokens.end = share.tokens.start + taken;
            taken > 0
        });
        shares
    }

    fn add_guesses(&mut self, shares: &mut [Share]) {
        let limits = self.cache.context.settings();
        let planned: usize = shares.iter().map(|share| share.tokens.len()).sum();
        let free_cells =
            limits.cells.saturating_sub(self.seated_cells(|generation| generation.tokens.len()));
        let mut room = free_cells.min(PASS_TOKENS - planned).min(MAX_OUTPUTS - shares.len());
        let worth = self.pace.worth_of_a_guess(shares.len());
        let can_guess = self.cache.kind().can_take_back();
        for share in shares.iter_mut().filter(|share| share.is_reply && can_guess) {
            let Some(generation) = self.generations.get_mut(&share.id) else { continue };
            let (reply_start, most) = (
                generation.prompt_len(),
                room.min(LONGEST_GUESS).min(generation.tokens_left() - 1),
            );
            if let Some(drafter) =
                generation.drafter.as_mut().filter(|_| share.tokens.end == generation.tokens.len())
            {
                share.guess = drafter.guess(&generation.tokens, reply_start, most, worth);
                room -= share.guess.len();
            }
        }
    }

    fn run(&mut self, shares: &[Share], host: &dyn Host) {
        let mut batch = Batch::default();
        let (mut outputs, mut cancels) = (Vec::new(), Vec::new());
        for Share { id, slot, tokens, guess, .. } in shares {
            let generation = &self.generations[id];
            let (start, is_last) =
                (self.cache.position(*slot), tokens.end == generation.tokens.len());
            outputs.push(batch.push(*slot, start, &generation.tokens[tokens.clone()], is_last));
            for (position, &token) in (start + tokens.len()..).zip(guess) {
                batch.push(*slot, position, &[token], true);
            }
            cancels.push(&generation.cancel);
        }
        let (size, only_replies) = (batch.len(), shares.iter().all(|share| share.is_reply));
        self.cache.make_room(size);
        let tuner = self.tuner.as_mut().filter(|_| self.regime.alone.is_none());
        let threads = tuner
            .as_ref()
            .map(|tuner| if only_replies { tuner.for_replies() } else { tuner.for_prompts() });
        self.cache.context.use_threads(threads.unwrap_or(usize::MAX));
        let began = Instant::now();
        let decoded = self.cache.context.decode(batch, &|| {
            host.checkpoint();
            cancels.iter().all(|cancel| cancel.is_cancelled())
        });

        match (&decoded, began.elapsed()) {
            (Ok(Decoded::Whole), took) if only_replies => {
                tuner.into_iter().for_each(|tuner| {
                    tuner.record(took.as_secs_f64() / self.pace.relative_cost(size))
                });
                self.pace.record_replies(size, took);
            }
            (Ok(Decoded::Whole), took) => {
                tuner.into_iter().for_each(|tuner| tuner.record_prompts(took.as_secs_f64()));
                self.pace.record_prefill(size, took);
            }
            _ => {
                let slots: Vec<_> = shares.iter().map(|share| share.slot).collect();
                self.cache.recover_from_pass(&slots);
            }
        }
        for (share, output) in shares.iter().zip(outputs) {
            let outcome = match &decoded {
                Ok(Decoded::Whole) => self.absorb(share, output, host).transpose(),
                broken_off => broken_off.as_ref().err().cloned().map(Err),
            };
            if !share.guess.is_empty() {
                self.cache.take_back(share.slot);
            }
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
        self.cache.extend(share.slot, &generation.tokens[share.tokens.clone()]);
        let emit = |event| host.emit(share.id, event);
        let Some(first) = output else {
            emit(prefill_progress(share.tokens.end, generation));
            return Ok(None);
        };
        // Each stretch of the guess that comes true has its cells and the next logits ready.
        let mut confirmed = 0;
        loop {
            let logits = self.cache.context.logits(first + confirmed)?;
            if let Some(reply) =
                generation.advance(logits, confirmed > 0, &mut self.candidates, &emit)?
            {
                return Ok(Some(Output::Reply(Box::new(reply))));
            }
            let added = &generation.tokens[share.tokens.end + confirmed..];
            if !share.guess[confirmed..].starts_with(added) {
                return Ok(None);
            }
            self.cache.extend(share.slot, added);
            confirmed += added.len();
        }
    }
}

fn prefill_progress(done: usize, generation: &Generation) -> Event {
    Event::Progress(Progress::new(
        Stage::Prefill,
        "",
        done as u64,
        Some(generation.tokens.len() as u64),
    ))
}
