//! A session's messages, and what becomes of a turn when it ends.

use lariat_core::{Error, Event, Message, Part, Result, Role};

use super::handler::failure;
use crate::task::Composite;

#[derive(Default)]
pub struct History {
    pub messages: Vec<Message>,
    /// How many of the oldest messages, system ones apart, the model no longer sees.
    pub trimmed: usize,
    turn: Option<Turn>,
    turns_begun: u64,
}

/// A turn that has not ended.
pub struct Turn {
    serial: u64,
    composite: Composite,
    /// What was sent, then each finished reply and tool result.
    pub messages: Vec<Message>,
    sent: usize,
    trimmed: usize,
    /// The reply that is being read.
    partial: Option<Message>,
}

impl History {
    /// The history once a cancelled turn is over, whether or not its task has been polled since.
    pub fn settled(&mut self) -> &mut Self {
        if let Some(serial) =
            self.turn.as_ref().filter(|turn| turn.composite.is_cancelled()).map(|turn| turn.serial)
        {
            self.end(serial, false);
        }
        self
    }

    pub fn replace(&mut self, messages: Vec<Message>, trimmed: usize) -> Result<()> {
        self.check_idle()?;
        (self.messages, self.trimmed) = (messages, trimmed);
        Ok(())
    }

    /// Starts a turn, and returns its serial number.
    pub fn begin(&mut self, messages: Vec<Message>, composite: &Composite) -> Result<u64> {
        self.check_idle()?;
        self.turns_begun += 1;
        self.turn = Some(Turn {
            serial: self.turns_begun,
            composite: composite.clone(),
            sent: messages.len(),
            messages,
            trimmed: 0,
            partial: None,
        });
        Ok(self.turns_begun)
    }

    /// The turn, unless a cancel has ended it.
    pub fn turn(&mut self, serial: u64) -> Result<&mut Turn> {
        self.settled().turn.as_mut().filter(|turn| turn.serial == serial).ok_or(Error::Cancelled)
    }

    /// What the model sees of the finished turns and, if `with_turn`, of the one that is running.
    pub fn visible(&self, with_turn: bool) -> Vec<Message> {
        let turn = self.turn.as_ref().filter(|_| with_turn);
        let mut to_skip = self.trimmed + turn.map_or(0, |turn| turn.trimmed);
        let is_kept = |message: &&Message| {
            let is_skipped = to_skip > 0 && message.role != Role::System;
            to_skip -= usize::from(is_skipped);
            !is_skipped
        };
        self.messages
            .iter()
            .chain(turn.iter().flat_map(|turn| &turn.messages))
            .filter(is_kept)
            .cloned()
            .collect()
    }

    /// Keeps the turn if it had any output, and otherwise rolls it back. With `awaits_results`,
    /// calls are left for the caller to answer.
    pub fn end(&mut self, serial: u64, awaits_results: bool) {
        let Some(mut turn) = self.turn.take_if(|turn| turn.serial == serial) else { return };
        turn.messages.extend(turn.partial.take());
        if turn.messages.len() == turn.sent {
            return;
        }
        if !awaits_results {
            // Templates refuse a call without a result.
            let results =
                turn.messages.iter().rev().take_while(|message| message.role == Role::Tool).count();
            let (asked, results) = turn.messages.split_at(turn.messages.len() - results);
            let calls = asked.last().into_iter().flat_map(|reply| &reply.tool_calls);
            let open = calls.filter(|call| {
                !results.iter().any(|result| result.tool_call_id.as_ref() == Some(&call.id))
            });
            let closed: Vec<_> = open
                .map(|call| {
                    Message::tool_result(
                        &call.id,
                        failure("the turn ended before this call finished"),
                    )
                })
                .collect();
            turn.messages.extend(closed);
        }
        self.trimmed += turn.trimmed;
        self.messages.append(&mut turn.messages);
    }

    fn check_idle(&mut self) -> Result<()> {
        self.settled().turn.as_ref().map_or(Ok(()), |_| Err(Error::busy(1)))
    }
}

impl Turn {
    pub fn see(&mut self, event: &Event) {
        match event {
            Event::Trimmed(count) => self.trimmed += count,
            Event::Reasoning(more) => {
                self.partial.get_or_insert_with(|| Message::assistant("")).reasoning += more
            }
            Event::Text(more) => {
                if let [Part::Text(text)] = self
                    .partial
                    .get_or_insert_with(|| Message::assistant(""))
                    .content
                    .as_mut_slice()
                {
                    *text += more;
                }
            }
            _ => {}
        }
    }

    /// Adds a whole reply, in place of what was read of it, or a tool's result.
    pub fn add(&mut self, message: Message) {
        self.partial = None;
        self.messages.push(message);
    }
}
