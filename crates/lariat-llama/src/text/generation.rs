//! One request's tokens, and the reply that they make.

use std::time::Instant;

use lariat_core::{
    CancelToken, Error, Event, FinishReason, MAX_REPLY_LOGPROBS, Reply, Result, TextOptions,
};

use super::cache::{Boundaries, Key, Salt};
use super::cache_compatibility::CacheCompatibility;
use super::draft::Drafter;
use super::media::Placed;
use super::reply_pipeline::ReplyPipeline;
use crate::ffi::{Candidates, Token, TokenKind};
use crate::reply::{Channel, logprob_of};

/// Cells set aside for a reply. A longer one grows into free cells, or makes a later request wait.
const REPLY_RESERVE: usize = 256;
/// The most tokens that one pass adds, which keeps a step short and its events within the window.
pub const LONGEST_RUN: usize = 32;

#[derive(Clone, Default)]
pub struct Prompt {
    pub tokens: Vec<Token>,
    pub media: Vec<Placed>,
    pub boundaries: Boundaries,
    /// Messages dropped to make it fit.
    pub trimmed: usize,
}

/// Everything about a request but its KV cells, so that it can lose those and carry on later.
pub struct Generation {
    /// The prompt, then the reply so far.
    pub tokens: Vec<Token>,
    /// The chunks that the prompt's negative tokens stand for, in order.
    media: Vec<Placed>,
    pub boundaries: Boundaries,
    pub cancel: CancelToken,
    pub salt: Salt,
    pub compatibility: CacheCompatibility,
    pub drafter: Option<Drafter>,
    /// The length of `tokens` before each pass of the reply, the first being that of the prompt.
    pass_ends: Vec<usize>,
    pipeline: ReplyPipeline,
    logprobs: Option<usize>,
    max_tokens: usize,
    context: usize,
    started: bool,
    /// When the current phase of the timings began.
    phase_start: Instant,
}

type Emit<'a> = &'a dyn Fn(Event);

impl Generation {
    pub fn new(
        prompt: Prompt,
        mut pipeline: ReplyPipeline,
        options: &TextOptions,
        context: usize,
    ) -> Self {
        pipeline.reader.reply.usage.prompt_tokens = prompt.tokens.len();
        pipeline.reader.reply.trimmed_messages = prompt.trimmed;
        Self {
            pass_ends: vec![prompt.tokens.len()],
            tokens: prompt.tokens,
            media: prompt.media,
            boundaries: prompt.boundaries,
            cancel: CancelToken::default(),
            salt: Salt::new(&options.cache_salt),
            compatibility: CacheCompatibility::default(),
            drafter: (options.speculation != Some(false) && !options.reproducible)
                .then(Drafter::default),
            pipeline,
            logprobs: options.logprobs,
            max_tokens: options.max_tokens.unwrap_or(usize::MAX),
            context,
            started: false,
            phase_start: Instant::now(),
        }
    }

    pub fn prompt_len(&self) -> usize {
        self.pass_ends[0]
    }

    pub fn key(&self) -> Key<'_> {
        Key { tokens: &self.tokens, salt: &self.salt }
    }

    /// All tokens but the last, which needs a pass for its logits.
    pub fn reusable(&self) -> Key<'_> {
        Key { tokens: &self.tokens[..self.tokens.len() - 1], salt: &self.salt }
    }

    /// The first chunk of media at or after `start`.
    pub fn next_media(&self, start: usize) -> Option<&Placed> {
        self.media.get(self.media.partition_point(|placed| placed.cells.start < start))
    }

    /// How many more tokens the reply may have.
    pub fn tokens_left(&self) -> usize {
        (self.max_tokens - (self.tokens.len() - self.prompt_len()))
            .min(self.context - self.tokens.len())
    }

    /// The cells that must be free before it may start.
    pub fn cells_wanted(&self) -> usize {
        self.tokens.len() + self.tokens_left().min(REPLY_RESERVE)
    }

    /// Where the pass that starts at `start` ended the first time. Rounding depends on a pass's
    /// size, so a reproducible request that lost its cells must get them back in the same passes.
    pub fn pass_end(&self, start: usize) -> usize {
        self.pass_ends
            .get(self.pass_ends.partition_point(|&end| end <= start))
            .copied()
            .unwrap_or(self.tokens.len())
    }

    /// Notes that it has a place in the cache, where `cached` of its tokens already are.
    pub fn start(&mut self, cached: usize, emit: Emit) {
        if std::mem::replace(&mut self.started, true) {
            return;
        }
        let queue = self.end_phase();
        let reply = &mut self.pipeline.reader.reply;
        (reply.usage.cached_tokens, reply.timings.queue) = (cached, queue);
        if reply.trimmed_messages > 0 {
            emit(Event::Trimmed(reply.trimmed_messages));
        }
    }

    /// Adds the next token and any that it forces, and streams what they say. Returns the reply
    /// once it is complete. `was_drafted` says that the logits came with an earlier token's pass.
    pub fn advance(
        &mut self,
        logits: &[f32],
        was_drafted: bool,
        candidates: &mut Candidates,
        emit: Emit,
    ) -> Result<Option<Reply>> {
        let (token, channel) = self.pipeline.chooser.choose(logits, candidates)?;
        if self.tokens.len() == self.prompt_len() {
            self.pipeline.reader.reply.timings.prefill = self.end_phase();
        }
        if let Some(top) = self.logprobs.filter(|_| !self.pipeline.vocab.is_end(token)) {
            let reply = &mut self.pipeline.reader.reply;
            if (reply.logprobs.len() + 1) * (top + 1) > MAX_REPLY_LOGPROBS {
                let reason =
                    format!("it is above the limit of {MAX_REPLY_LOGPROBS} log probabilities");
                return Err(Error::truncated(reason, std::mem::take(&mut reply.text)));
            }
            let logprob = logprob_of(token, logits, top, &self.pipeline.vocab);
            reply.logprobs.push(logprob.clone());
            emit(Event::Logprob(logprob));
        }
        let before = self.tokens.len();
        let mut ending = self.append(token, channel, emit)?;
        // A token that skips its pass has no probability to report.
        while ending.is_none()
            && self.logprobs.is_none()
            && self.tokens.len() - before < LONGEST_RUN
            && let Some((token, channel)) = self.pipeline.chooser.take_forced()?
        {
            ending = self.append(token, channel, emit)?;
        }
        self.pass_ends.push(self.tokens.len());
        self.pipeline.reader.reply.usage.shortcut_tokens +=
            self.tokens.len() - before - usize::from(!was_drafted);

        let Some(reason) = ending else { return Ok(None) };
        let mut reply = self.pipeline.reader.finish(reason, emit)?;
        reply.usage.completion_tokens = self.tokens.len() - self.prompt_len();
        reply.timings.decode = self.end_phase();
        Ok(Some(reply))
    }

    fn append(
        &mut self,
        token: Token,
        channel: Channel,
        emit: Emit,
    ) -> Result<Option<FinishReason>> {
        let ReplyPipeline { vocab, chooser, reader, shown } = &mut self.pipeline;
        self.tokens.push(token);
        let is_hidden = vocab.kind(token) == TokenKind::Control
            && channel == Channel::Answer
            && shown.as_ref().is_some_and(|shown| !shown.contains(&token));
        let thought = reader.reply.reasoning.len();
        if !vocab.is_end(token) && !is_hidden {
            reader.push(&vocab.piece(token), channel, emit)?;
        }
        // With some templates only the parser can tell thinking from the answer.
        let is_thought = channel == Channel::Thought || reader.reply.reasoning.len() > thought;
        reader.reply.usage.reasoning_tokens += usize::from(is_thought);
        Ok(if vocab.is_end(token) || reader.stopped() || chooser.is_complete() {
            Some(FinishReason::Stop)
        } else if self.tokens.len() - self.prompt_len() >= self.max_tokens {
            Some(FinishReason::Length)
        } else {
            (self.tokens.len() >= self.context).then_some(FinishReason::ContextFull)
        })
    }

    fn end_phase(&mut self) -> std::time::Duration {
        std::mem::replace(&mut self.phase_start, Instant::now()).elapsed()
    }
}
