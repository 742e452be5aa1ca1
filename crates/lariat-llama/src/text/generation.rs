//! One request's tokens, sampler and text.

use std::time::Instant;

use lariat_core::{CancelToken, Event, FinishReason, Reply, Result, TextOptions, TextStream};

use crate::ffi::{Candidates, Sampler, Token, TokenKind, Vocab};

/// Cells set aside for a reply. A longer one grows into free cells, or makes a later request wait.
const REPLY_RESERVE: usize = 256;

#[derive(Default)]
pub struct Prompt {
    pub tokens: Vec<Token>,
    /// Stop strings that the chat format adds to the caller's.
    pub stops: Vec<String>,
    /// Messages dropped to make it fit.
    pub trimmed: usize,
}

/// Everything about a request but its KV cells, so that it can lose those and carry on later.
pub struct Generation {
    /// The prompt, then the reply so far.
    pub tokens: Vec<Token>,
    pub cancel: CancelToken,
    vocab: Vocab,
    sampler: Sampler,
    stream: TextStream,
    reply: Reply,
    max_tokens: usize,
    context: usize,
    started: bool,
    /// When the current phase of the timings began.
    phase_start: Instant,
}

impl Generation {
    pub fn new(
        prompt: Prompt,
        options: &TextOptions,
        vocab: &Vocab,
        context: usize,
        cancel: CancelToken,
    ) -> Result<Self> {
        let mut reply = Reply::default();
        reply.usage.prompt_tokens = prompt.tokens.len();
        reply.trimmed_messages = prompt.trimmed;
        let stops = prompt.stops.into_iter().filter(|stop| !stop.is_empty());
        Ok(Self {
            tokens: prompt.tokens,
            cancel,
            vocab: vocab.clone(),
            sampler: Sampler::new(vocab, &options.sampling, context)?,
            stream: TextStream::new(stops.chain(options.stop.iter().cloned()).collect()),
            reply,
            max_tokens: options.max_tokens.unwrap_or(usize::MAX),
            context,
            started: false,
            phase_start: Instant::now(),
        })
    }

    /// The cells that must be free before it may start.
    pub fn cells_wanted(&self) -> usize {
        let to_come = self.max_tokens - self.reply.usage.completion_tokens;
        (self.tokens.len() + to_come.min(REPLY_RESERVE)).min(self.context)
    }

    /// Notes that it has a place in the cache, where `cached` of its tokens already are.
    pub fn start(&mut self, cached: usize, emit: &dyn Fn(Event)) {
        if std::mem::replace(&mut self.started, true) {
            return;
        }
        self.reply.usage.cached_tokens = cached;
        self.reply.timings.queue = self.end_phase();
        if self.reply.trimmed_messages > 0 {
            emit(Event::Trimmed(self.reply.trimmed_messages));
        }
    }

    /// Chooses the next token and streams its text. Returns the reply once it is complete.
    pub fn advance(
        &mut self,
        candidates: &mut Candidates,
        emit: &dyn Fn(Event),
    ) -> Result<Option<Reply>> {
        let token = self.sampler.sample(candidates)?;
        self.tokens.push(token);
        if self.reply.usage.completion_tokens == 0 {
            self.reply.timings.prefill = self.end_phase();
        }
        self.reply.usage.completion_tokens += 1;

        let ends = self.vocab.is_end(token);
        let mut text = match ends || self.vocab.kind(token) == TokenKind::Control {
            true => String::new(),
            false => self.stream.push(&self.vocab.piece(token)),
        };
        let finish_reason = if ends || self.stream.stopped() {
            Some(FinishReason::Stop)
        } else if self.reply.usage.completion_tokens >= self.max_tokens {
            Some(FinishReason::Length)
        } else {
            (self.tokens.len() >= self.context).then_some(FinishReason::ContextFull)
        };
        if finish_reason.is_some() {
            text += &self.stream.finish();
        }
        if !text.is_empty() {
            self.reply.text += &text;
            emit(Event::Text(text));
        }
        Ok(finish_reason.map(|reason| {
            self.reply.finish_reason = reason;
            self.reply.timings.decode = self.end_phase();
            std::mem::take(&mut self.reply)
        }))
    }

    fn end_phase(&mut self) -> std::time::Duration {
        std::mem::replace(&mut self.phase_start, Instant::now()).elapsed()
    }
}
