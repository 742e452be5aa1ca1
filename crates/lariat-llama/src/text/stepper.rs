//! Continuous batching: decides who is in each model pass, and runs it.

use std::collections::HashMap;
use std::ops::Range;
use std::time::Instant;

use lariat_core::{Event, Host, Output, Progress, RequestId, Result, Stage};

use super::PASS_TOKENS;
use super::cache::KvCache;
use super::cache_compatibility::CacheCompatibility;
use super::cost_model::CostModel;
use super::generation::{Generation, LONGEST_RUN};
use super::threads::{SideLoad, ThreadTuner};
use crate::ffi::{Batch, Candidates, Decoded, MAX_OUTPUTS, Token, Watch};

/// Past this, a longer draft saves little more, and a wrong one wastes more.
const LONGEST_DRAFT: usize = 31;

pub struct TextStepper {
    pub(super) generations: HashMap<RequestId, Generation>,
    pub(super) cache: KvCache,
    pub(super) compatibility: CacheCompatibility,
    costs: CostModel,
    /// Absent if the thread count was chosen by the user, or the model is on a GPU.
    tuner: Option<ThreadTuner>,
    side_load: SideLoad,
    cores: usize,
    candidates: Candidates,
    /// When the next chunk of media may be encoded. One takes seconds and blocks all text, so text
    /// then gets the same time to itself.
    media_due: Instant,
    /// Only the CPU has an abort hook.
    abortable: bool,
}

/// One request's part in a pass.
struct Share {
    id: RequestId,
    slot: usize,
    tokens: Range<usize>,
    draft: Vec<Token>,
    is_decode: bool,
}

impl TextStepper {
    pub fn new(cache: KvCache, on_cpu: bool, adapt_threads: bool, side_load: SideLoad) -> Self {
        let threads = cache.context.settings().threads;
        Self {
            generations: HashMap::new(),
            tuner: (on_cpu && adapt_threads).then(|| ThreadTuner::new(threads)),
            cache,
            compatibility: CacheCompatibility::default(),
            costs: CostModel::default(),
            side_load,
            cores: crate::default_threads(),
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
        self.preempt_overflow(runnable);
        self.admit_waiting(runnable, host);
        self.prepare_prefills(runnable);
        let mut shares = self.plan(runnable);
        if (shares.is_empty() || Instant::now() >= self.media_due)
            && self.feed_media(runnable, host)
        {
            return;
        }
        shares.retain(|share| host.enter(share.id));
        if !shares.is_empty() {
            self.add_drafts(&mut shares);
            self.run(&shares, host);
        }
    }

    /// Moves idle chats out of the way of each prompt that is being read, and takes its snapshots.
    fn prepare_prefills(&mut self, runnable: &[RequestId]) {
        for id in runnable.iter().filter(|_| self.compatibility.alone.is_none()) {
            if let (Some(slot), Some(generation)) =
                (self.cache.slot_of(*id), self.generations.get(id))
                && self.cache.cached(slot) < generation.prompt_len()
                && !generation.cancel.is_cancelled()
            {
                self.cache.clear_way(slot, generation.key(), generation.cells_wanted());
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
            Watch { cancel: &generation.cancel, alive: &|| host.heartbeat(), on_node: &|_| true };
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
        let is_alone = self.compatibility.alone.is_some();
        let share_of = |&id: &RequestId| {
            let (slot, generation) = (self.cache.slot_of(id)?, self.generations.get(&id)?);
            let start = self.cache.cached(slot);
            let end = if is_alone { generation.pass_end(start) } else { generation.tokens.len() };
            let end = generation.next_media(start).map_or(end, |media| media.cells.start);
            let tokens = start..end.min(self.cache.next_stop(slot));
            let is_decode = start >= generation.prompt_len() && tokens.len() <= LONGEST_RUN;
            Some(Share { id, slot, tokens, draft: Vec::new(), is_decode })
        };
        let (mut shares, prompts): (Vec<_>, Vec<_>) =
            runnable.iter().filter_map(share_of).partition(|share| share.is_decode);

        let mut room = PASS_TOKENS;
        let mut for_prefill = if is_alone { room } else { self.costs.shared_slice() };
        if let Some(first) = prompts.first().filter(|_| self.abortable && shares.is_empty()) {
            // Alone in the pass, a long prompt can take a large slice: its cancel aborts the graph.
            for_prefill = for_prefill.max(first.tokens.len().min(self.costs.sole_slice()));
        }
        shares.extend(prompts);
        shares.retain_mut(|share| {
            let taken =
                share.tokens.len().min(if share.is_decode { room } else { room.min(for_prefill) });
            room -= taken;
            for_prefill -= if share.is_decode { 0 } else { taken };
            share.tokens.end = share.tokens.start + taken;
            taken > 0
        });
        shares
    }

    fn add_drafts(&mut self, shares: &mut [Share]) {
        let limits = self.cache.context.settings();
        let planned: usize = shares.iter().map(|share| share.tokens.len()).sum();
        let free_cells =
            limits.cells.saturating_sub(self.admitted_cells(|generation| generation.tokens.len()));
        let mut room = free_cells.min(PASS_TOKENS - planned).min(MAX_OUTPUTS - shares.len());
        if shares.len() > 1 {
            let only_decodes = shares.iter().all(|share| share.is_decode);
            let most =
                if only_decodes { self.costs.shared_drafts() } else { self.costs.shared_slice() };
            room = room.min(most.saturating_sub(planned));
        }
        let worth = self.costs.break_even_odds(shares.len());
        let can_draft = self.cache.kind().can_take_back();
        for share in shares.iter_mut().filter(|share| share.is_decode && can_draft) {
            let Some(generation) = self.generations.get_mut(&share.id) else { continue };
            let (reply_start, most) = (
                generation.prompt_len(),
                room.min(LONGEST_DRAFT).min(generation.tokens_left() - 1),
            );
            if let Some(drafter) =
                generation.drafter.as_mut().filter(|_| share.tokens.end == generation.tokens.len())
            {
                share.draft = drafter.draft(&generation.tokens, reply_start, most, worth);
                room -= share.draft.len();
            }
        }
    }

    fn run(&mut self, shares: &[Share], host: &dyn Host) {
        let mut batch = Batch::default();
        let (mut outputs, mut cancels) = (Vec::new(), Vec::new());
        for Share { id, slot, tokens, draft, .. } in shares {
            let generation = &self.generations[id];
            let (start, is_last) =
                (self.cache.position(*slot), tokens.end == generation.tokens.len());
            outputs.push(batch.push(*slot, start, &generation.tokens[tokens.clone()], is_last));
            for (position, &token) in (start + tokens.len()..).zip(draft) {
                batch.push(*slot, position, &[token], true);
            }
            cancels.push(&generation.cancel);
        }
        let (size, only_decodes) = (batch.len(), shares.iter().all(|share| share.is_decode));
        self.cache.make_room(size);
        let is_alone = self.compatibility.alone.is_some();
        let spare = match self.side_load.cores() {
            taken if taken > 0 && !is_alone => self.cores.saturating_sub(taken),
            _ => usize::MAX,
        };
        let tuner = self.tuner.as_mut().filter(|_| !is_alone);
        let threads = tuner
            .as_ref()
            .map(|tuner| if only_decodes { tuner.for_decode() } else { tuner.for_prefill() });
        self.cache.context.use_threads(threads.unwrap_or(usize::MAX).min(spare));
        let tuner = tuner.filter(|_| threads <= Some(spare));
        let began = Instant::now();
        let decoded = self.cache.context.decode(batch, &|| {
            host.heartbeat();
            cancels.iter().all(|cancel| cancel.is_cancelled())
        });

        match (&decoded, began.elapsed()) {
            (Ok(Decoded::Whole), took) if only_decodes => {
                tuner.into_iter().for_each(|tuner| {
                    tuner.record(took.as_secs_f64() / self.costs.relative_cost(size))
                });
                self.costs.record_decode(size, took);
            }
            (Ok(Decoded::Whole), took) => {
                tuner.into_iter().for_each(|tuner| tuner.record_prefill(took.as_secs_f64()));
                self.costs.record_prefill(size, took);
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
            if !share.draft.is_empty() {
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
        // Accepted draft tokens are already in the cache, and this pass has the logits that follow them.
        let mut confirmed = 0;
        loop {
            let logits = self.cache.context.logits(first + confirmed)?;
            if let Some(reply) =
                generation.advance(logits, confirmed > 0, &mut self.candidates, &emit)?
            {
                return Ok(Some(Output::Reply(reply.into())));
            }
            let added = &generation.tokens[share.tokens.end + confirmed..];
            if !share.draft[confirmed..].starts_with(added) {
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
