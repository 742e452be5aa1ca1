//! Chooses each token of a reply: by sampling, under a rule, or because nothing else may come.

use std::collections::VecDeque;
use std::sync::Arc;

use lariat_core::Result;

use super::Rule;
use crate::chat::{Thoughts, TurnMarks};
use crate::ffi::{Candidates, Sampler, Token};
use crate::tokenizer::Tokenizer;

/// What a token is part of. Unless a rule covers the answer, all are `Answer`, and the template's
/// parser sorts them out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Markup,
    Thought,
    Answer,
}

/// How the reply gets from the prompt to its answer.
#[derive(Clone, Default)]
pub struct Thinking {
    pub thoughts: Option<Thoughts>,
    pub marks: TurnMarks,
    /// The tokens of thinking that are left, if they are limited.
    pub budget: Option<usize>,
    /// Whether a tool call may follow a thought, instead of the answer.
    pub may_call: bool,
    /// Whether Lariat writes the markup that opens the answer. A model left to write it may never do so.
    pub is_led: bool,
}

pub struct Chooser {
    tokenizer: Arc<Tokenizer>,
    sampler: Sampler,
    rule: Rule,
    thinking: Thinking,
    /// Whether the reply is led, and the model has yet to show if it thinks first.
    undecided: bool,
    forced: VecDeque<(Token, Channel)>,
}

impl Chooser {
    pub fn new(
        tokenizer: &Arc<Tokenizer>,
        sampler: Sampler,
        rule: Rule,
        thinking: Thinking,
    ) -> Result<Self> {
        let undecided =
            thinking.is_led && thinking.thoughts.as_ref().is_none_or(|thoughts| !thoughts.inside);
        let mut chooser = Self {
            tokenizer: Arc::clone(tokenizer),
            sampler,
            rule,
            thinking,
            undecided,
            forced: VecDeque::new(),
        };
        chooser.end_thought_if_spent().map(|()| chooser)
    }

    /// The next token, given the model's logits for it.
    pub fn choose(
        &mut self,
        logits: &[f32],
        candidates: &mut Candidates,
    ) -> Result<(Token, Channel)> {
        if std::mem::take(&mut self.undecided) {
            self.decide(logits, candidates)?;
        }
        if let Some(forced) = self.take_queued()? {
            return Ok(forced);
        }
        let channel = if self.rule.covers_answer() && self.is_thinking() {
            Channel::Thought
        } else {
            Channel::Answer
        };
        // The model's own choice is usually allowed, and checking one token is far cheaper than all.
        let mut token = self.sampler.pick_from(logits, candidates)?;
        if !self.allows(token, channel)? {
            candidates.fill(logits)?;
            match channel {
                Channel::Thought => candidates.retain(|token| !self.tokenizer.vocab.is_end(token)),
                _ => self.rule.narrow(candidates, &self.tokenizer.vocab)?,
            }
            token = self.sampler.pick(candidates)?;
        }
        self.commit(token, channel).map(|()| (token, channel))
    }

    /// The next token, if it does not depend on the model.
    pub fn take_forced(&mut self) -> Result<Option<(Token, Channel)>> {
        if self.forced.is_empty() && !self.is_thinking() {
            self.forced.extend(
                self.rule
                    .forced(&self.tokenizer)?
                    .into_iter()
                    .map(|token| (token, Channel::Answer)),
            );
        }
        self.take_queued()
    }

    fn take_queued(&mut self) -> Result<Option<(Token, Channel)>> {
        let Some((token, channel)) = self.forced.pop_front() else { return Ok(None) };
        if !self.allows(token, channel)? {
            self.forced.clear();
            return Ok(None);
        }
        self.commit(token, channel).map(|()| Some((token, channel)))
    }

    /// Whether the rule has been met, and allows nothing more.
    pub fn is_complete(&self) -> bool {
        self.rule.is_complete()
    }

    /// Lets the model think if it starts to, and otherwise leads it straight to the answer.
    fn decide(&mut self, logits: &[f32], candidates: &mut Candidates) -> Result<()> {
        let Thinking { thoughts, marks, budget, .. } = &self.thinking;
        let mut opening = marks.opening.clone();
        if thoughts.as_ref().is_some_and(|thoughts| thoughts.ended > 0) {
            // The prompt ends with an empty thought, and the space after it.
            opening = marks.after_thought.trim_start().to_owned();
        } else if let Some(thoughts) = thoughts.as_ref().filter(|_| *budget != Some(0)) {
            let first = self.tokenizer.vocab.piece(self.sampler.pick_from(logits, candidates)?);
            let (first, start) = (first.trim_ascii_start(), thoughts.start.as_bytes());
            if !first.is_empty() && (start.starts_with(first) || first.starts_with(start)) {
                opening.clone_from(&thoughts.start);
            }
        }
        self.force(&opening)
    }

    fn is_thinking(&self) -> bool {
        self.thinking.thoughts.as_ref().is_some_and(|thoughts| thoughts.inside)
    }

    /// A call that the model only thinks about must not start a lazy grammar.
    fn is_ruled(&self, channel: Channel) -> bool {
        channel == Channel::Answer && !(self.rule.is_lazy() && self.is_thinking())
    }

    fn allows(&mut self, token: Token, channel: Channel) -> Result<bool> {
        if self.is_ruled(channel) {
            return self.rule.allows(token, &self.tokenizer.vocab);
        }
        Ok(channel != Channel::Thought || !self.tokenizer.vocab.is_end(token))
    }

    fn commit(&mut self, token: Token, channel: Channel) -> Result<()> {
        if self.tokenizer.vocab.is_end(token) {
            return Ok(());
        }
        self.sampler.remember(token);
        if self.is_ruled(channel) {
            self.rule.accept(token, &self.tokenizer.vocab)?;
        }
        let is_ruled_answer = self.rule.covers_answer() && channel == Channel::Answer;
        let Some(thoughts) = self.thinking.thoughts.as_mut().filter(|_| !is_ruled_answer) else {
            return Ok(());
        };
        if let Some(left) = self.thinking.budget.as_mut().filter(|_| thoughts.inside) {
            *left = left.saturating_sub(1);
        }
        if let Some(beyond) = thoughts
            .observe(&self.tokenizer.vocab.piece(token))
            .filter(|_| self.thinking.is_led && self.forced.is_empty())
        {
            let rest = self
                .thinking
                .marks
                .after_thought
                .strip_prefix(&beyond)
                .unwrap_or_default()
                .to_owned();
            self.force(&rest)?;
        }
        self.end_thought_if_spent()
    }

    fn end_thought_if_spent(&mut self) -> Result<()> {
        let Thinking { thoughts: Some(thoughts), marks, budget: Some(0), may_call, is_led } =
            &self.thinking
        else {
            return Ok(());
        };
        if thoughts.inside && self.forced.is_empty() {
            // The markup that opens the answer can rule out a tool call. Where one is allowed, it
            // is forced only if the model has started a second thought.
            let leads_on = *is_led || !may_call || thoughts.ended > 0;
            self.force(
                &[marks.end_thought.as_str(), if leads_on { &marks.after_thought } else { "" }]
                    .concat(),
            )?;
        }
        Ok(())
    }

    fn force(&mut self, markup: &str) -> Result<()> {
        let channel = if self.rule.covers_answer() { Channel::Markup } else { Channel::Answer };
        if !markup.is_empty() {
            self.forced.extend(
                self.tokenizer
                    .encode_continuation(markup)?
                    .into_iter()
                    .map(|token| (token, channel)),
            );
        }
        Ok(())
    }
}
