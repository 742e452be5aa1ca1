//! Runs one request: finds its conversation, counts its prompt, and works out why it ended.

use std::cell::OnceCell;
use std::rc::Rc;
use std::time::Instant;

use lariat_core::prompt::normalized;
use lariat_core::{
    CancelToken, Error, Event, FinishReason, Message, Reply, Result, Role, SystemPlacement,
    TextOptions, fit_turns,
};
use serde_json::Value;

use super::collector::Collector;
use super::messages::{self, VERBATIM};
use super::plan::Plan;
use super::stream::read_reply;
use crate::bundle::Metadata;
use crate::error_text::constraint_fault;
use crate::ffi::{Conversation, ConversationSettings, Engine};
use crate::tokenizer::{Tokenizer, refuse_nul};

pub struct TextModel {
    engine: Rc<Engine>,
    pub tokenizer: Tokenizer,
    metadata: Metadata,
    context: usize,
    kept: Option<Kept>,
}

pub struct TextRequest {
    messages: Vec<Message>,
    options: TextOptions,
    plan: Plan,
    /// Whether the one message is a raw prompt, in which control spellings are meant as tokens.
    is_raw: bool,
    cancel: CancelToken,
    arrived: Instant,
}

/// The last chat, which the next request carries on if it only adds messages.
struct Kept {
    conversation: Conversation,
    settings: ConversationSettings,
    history: Vec<Message>,
    placement: SystemPlacement,
    salt: Option<String>,
}

struct Prompt {
    /// The messages, with the system ones in their `placement`.
    history: Vec<Message>,
    placement: SystemPlacement,
    /// The part of the history that the conversation has yet to read.
    unread: Value,
    tokens: usize,
    /// How many of the tokens the kept conversation holds, if it is the one to use.
    cached: Option<usize>,
}

impl TextModel {
    pub fn new(
        engine: Rc<Engine>,
        tokenizer: Tokenizer,
        metadata: Metadata,
        context: usize,
    ) -> Self {
        Self { engine, tokenizer, metadata, context, kept: None }
    }

    pub fn chat(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<TextRequest> {
        Ok(TextRequest {
            arrived: Instant::now(),
            messages: normalized(messages),
            options: options.clone(),
            plan: Plan::new(options, &self.metadata, &self.tokenizer)?,
            is_raw: false,
            cancel: cancel.clone(),
        })
    }

    pub fn complete(
        &self,
        prompt: &str,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<TextRequest> {
        refuse_nul("prompt", prompt)?;
        // The runtime adds a start token even to a prompt that has one.
        let start = self.tokenizer.start.as_deref().unwrap_or_default();
        let prompt = prompt.strip_prefix(start).unwrap_or(prompt);
        if prompt.is_empty() {
            return Err(Error::invalid("prompt", "it is empty"));
        }
        let options = options.clone().template(VERBATIM);
        Ok(TextRequest { is_raw: true, ..self.chat(&[Message::user(prompt)], &options, cancel)? })
    }

    pub fn run(
        &mut self,
        request: &TextRequest,
        emit: &dyn Fn(Event),
        heartbeat: &dyn Fn(),
    ) -> Result<Reply> {
        let (TextRequest { options, plan, cancel, .. }, began) = (request, Instant::now());
        let (mut conversation, prompt, trimmed) = self.open_conversation(request)?;
        if trimmed > 0 {
            emit(Event::Trimmed(trimmed));
        }
        cancel.check()?;
        conversation.send(&prompt.unread, &plan.turn).map_err(|cause| {
            match constraint_fault(&cause) {
                Some(fault) if options.format.is_some() => Error::invalid("format", fault),
                Some(fault) => Error::invalid("tools", fault),
                None => Error::inference(cause),
            }
        })?;
        let mut collector = Collector::new(options, &plan.shape, emit);
        let first_chunk = read_reply(&mut conversation, &mut collector, cancel, heartbeat)?;
        let ended = Instant::now();

        // The runtime gives no reason for an end, but its count of tokens shows a limit.
        let stopped_early = collector.has_enough();
        let generated = match stopped_early {
            true => self.tokenizer.count(&collector.transcript.replace('\0', " "), cancel)?,
            false => {
                conversation.token_count().map_err(Error::inference)?.saturating_sub(prompt.tokens)
            }
        };
        let limits = [
            (plan.turn.max_tokens, FinishReason::Length),
            (self.context - prompt.tokens, FinishReason::ContextFull),
        ];
        let reached = limits.into_iter().find(|&(most, _)| generated >= most && !stopped_early);
        let mut reply = collector.finish(reached.map(|(_, reason)| reason))?;
        reply.trimmed_messages = trimmed;
        reply.usage.prompt_tokens = prompt.tokens;
        reply.usage.cached_tokens = prompt.cached.unwrap_or(0);
        reply.usage.completion_tokens = generated.min(plan.turn.max_tokens);
        if !reply.reasoning.is_empty() {
            let counted = self.tokenizer.count(&reply.reasoning.replace('\0', " "), cancel)?;
            reply.usage.reasoning_tokens = counted.min(reply.usage.completion_tokens);
        }
        reply.timings.queue = began - request.arrived;
        reply.timings.prefill = first_chunk - began;
        reply.timings.decode = ended - first_chunk;

        // A cut reply lacks its end marker, and templates leave old thoughts out of a prompt.
        if reached.is_none() && !stopped_early && reply.reasoning.is_empty() && !request.is_raw {
            let mut history = prompt.history;
            history.push(reply.to_message());
            let (settings, placement) = (request.plan.conversation.clone(), prompt.placement);
            let salt = options.cache_salt.clone();
            self.kept = Some(Kept { conversation, settings, history, placement, salt });
        }
        Ok(reply)
    }

    /// The conversation to use, what to send it, and how many messages were trimmed.
    fn open_conversation(
        &mut self,
        request: &TextRequest,
    ) -> Result<(Conversation, Prompt, usize)> {
        let TextRequest { messages, options, plan, .. } = request;
        let create =
            || Conversation::new(&self.engine, &plan.conversation).map_err(Error::inference);
        let fresh = OnceCell::new();
        let measure = |messages: &[Message]| {
            let prompt = match self.continuation(request, messages) {
                Some(prompt) => prompt,
                None => {
                    let conversation = fresh.get_or_init(create).as_ref().map_err(Error::clone)?;
                    let placement = SystemPlacement::choose(messages, |outline| {
                        conversation.render(&messages::to_json(outline, 0).ok()?).ok()
                    });
                    let history = placement.apply(messages.to_vec());
                    self.prompt(request, conversation, history, placement, 0)?
                }
            };
            let tokens = prompt.tokens;
            Ok((prompt, tokens))
        };
        let (prompt, trimmed) = match options.trim {
            true => fit_turns(messages, self.context, options.max_tokens, measure)?,
            false => (measure(messages)?.0, 0),
        };
        // One that is not carried on is freed now, or the runtime would copy its KV cache aside.
        let conversation = match self.kept.take().filter(|_| prompt.cached.is_some()) {
            Some(kept) => kept.conversation,
            None => fresh.into_inner().unwrap_or_else(create)?,
        };
        Ok((conversation, prompt, trimmed))
    }

    /// `None` also where the template rewrites earlier turns, which the runtime reports as an error.
    fn continuation(&self, request: &TextRequest, messages: &[Message]) -> Option<Prompt> {
        let kept = self.kept.as_ref().filter(|kept| {
            !(request.options.reproducible || request.is_raw)
                && kept.settings == request.plan.conversation
                && kept.salt == request.options.cache_salt
        })?;
        let (history, read) = (kept.placement.apply(messages.to_vec()), kept.history.len());
        let added = history.strip_prefix(kept.history.as_slice()).filter(|it| !it.is_empty())?;
        // A new system message needs its placement chosen, which takes a new conversation.
        if added.iter().any(|message| message.role == Role::System) {
            return None;
        }
        self.prompt(request, &kept.conversation, history, kept.placement, read).ok()
    }

    /// The prompt for a conversation that already holds the first `read` messages.
    fn prompt(
        &self,
        request: &TextRequest,
        conversation: &Conversation,
        history: Vec<Message>,
        placement: SystemPlacement,
        read: usize,
    ) -> Result<Prompt> {
        let mut unread = messages::to_json(&history, read)?;
        if !request.is_raw {
            unread = self.tokenizer.escape("messages", unread)?;
        }
        let field = if request.options.template.is_some() { "template" } else { "messages" };
        let text = conversation
            .render(&unread)
            .map_err(|cause| Error::invalid(field, format!("the chat template failed: {cause}")))?;
        let cached =
            (read > 0).then(|| conversation.token_count()).transpose().map_err(Error::inference)?;
        let before = cached.unwrap_or(self.tokenizer.start.is_some().into());
        let tokens = before + self.tokenizer.count(&text, &request.cancel)?;
        if tokens >= self.context {
            return Err(Error::context_exceeded(tokens, self.context));
        }
        Ok(Prompt { history, placement, unread, tokens, cached })
    }
}
