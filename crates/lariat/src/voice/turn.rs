//! One reply of a voice session, from its request to what the history keeps of it.
//!
//! It runs on a copy of the chat. So one that was begun in a pause can be thrown away, and the real
//! history never holds a word that was not heard.

use std::sync::mpsc;
use std::task::Context;
use std::time::Duration;

use lariat_core::{Error, Event, Message, Part, ReplyOutcome, Role, SpokenReply};

use super::playback::Playback;
use super::responder::{Responder, Voice, heard_bytes};
use super::tools::{self, Call, Relay};
use crate::ChatSession;
use crate::session::handler::failure;
use crate::task::Mailbox;

pub struct Turn {
    /// The messages that it answers, as they were given.
    pub asked: Vec<Message>,
    pub responder: Responder,
    copy: ChatSession,
    /// The length of the history before it, and with the messages that it answers.
    before: usize,
    first_reply: usize,
    calls: mpsc::Receiver<Call>,
    sample_rate: u32,
    /// The samples that have gone to the playback.
    queued: usize,
    /// The words that have begun to play.
    announced: usize,
    /// How much had been played when it was interrupted.
    stopped_at: Option<Duration>,
}

impl Turn {
    pub fn start(chat: &ChatSession, asked: Vec<Message>, voice: &Voice, sample_rate: u32) -> Self {
        let (queue, calls) = mpsc::channel();
        let copy = chat.copy_with(|handler| tools::deferred(handler, queue.clone()));
        let history = copy.history();
        let messages = arranged(&history, asked.clone());
        Self {
            asked,
            before: history.len(),
            first_reply: history.len() + messages.len(),
            responder: Responder::new(copy.send(messages), Some(voice.clone())),
            copy,
            calls,
            sample_rate,
            queued: 0,
            announced: 0,
            stopped_at: None,
        }
    }

    /// Moves the reply on, and lets its sound, its events and its calls out.
    pub fn play(
        &mut self,
        context: &mut Context,
        playback: &Playback,
        tools: &Relay,
        to: &Mailbox,
    ) {
        let played = self.played(playback.queued());
        self.responder.advance(context, played);
        while let Some(event) = self.responder.next_event() {
            match event {
                Event::Audio(pcm) => {
                    playback.add(&pcm.samples);
                    self.queued += pcm.samples.len();
                }
                event => to.push(event),
            }
        }
        // A send fails only once the task has been dropped, which cancels the session.
        self.calls.try_iter().for_each(|call| drop(tools.unbounded_send(call)));
        let waiting = self.responder.words().iter().skip(self.announced);
        let begun: Vec<_> = waiting.take_while(|word| word.start < played).cloned().collect();
        if !begun.is_empty() {
            self.announced += begun.len();
            to.push(Event::Words(begun));
        }
    }

    pub fn interrupt(&mut self, playback: &Playback) {
        if self.stopped_at.is_none() {
            self.stopped_at = Some(self.played(playback.stop()));
            self.responder.cancel();
        }
    }

    /// Whether its work has stopped, and nothing of it is left to play.
    pub fn is_over(&self, playback: &Playback) -> bool {
        self.responder.outcome().is_some() && (self.stopped_at.is_some() || playback.queued() == 0)
    }

    /// Adds what was heard of it to `chat`, if anything was. The error is that of a failed reply.
    pub fn end(self, chat: &ChatSession) -> (SpokenReply, Option<Error>) {
        let (mut reply, mut failed) = (SpokenReply::default(), None);
        match (self.responder.outcome(), self.stopped_at) {
            (Some(Ok(whole)), _) => reply.tool_calls.clone_from(&whole.tool_calls),
            (Some(Err(Error::Cancelled)), Some(_)) | (None, _) => {
                reply.outcome = ReplyOutcome::Interrupted;
            }
            (Some(Err(error)), _) => {
                (reply.outcome, failed) = (ReplyOutcome::Failed, Some(error.clone()));
            }
        }
        let (text, played) = (self.responder.text(), self.played(0));
        let mut history = self.copy.history();
        let mut replies = history.split_off(self.first_reply.min(history.len()));
        reply.text = match reply.outcome {
            ReplyOutcome::Completed => text.into(),
            _ => {
                let heard = heard_bytes(self.responder.words(), played);
                keep_text(&mut replies, heard);
                text[..heard].into()
            }
        };
        if !replies.is_empty() {
            reply.messages = history.drain(self.before..).chain(replies).collect();
            chat.append_from(&self.copy, self.before, reply.messages.clone());
        }
        (reply, failed)
    }

    fn played(&self, unplayed: usize) -> Duration {
        let samples = self.queued.saturating_sub(unplayed) as u64;
        self.stopped_at.unwrap_or(Duration::from_secs(samples) / self.sample_rate)
    }
}

/// The ids of the calls at the end of `history` that have no result.
pub fn open_calls(history: &[Message]) -> Vec<String> {
    let results = history.iter().rev().take_while(|message| message.role == Role::Tool).count();
    let (asked, results) = history.split_at(history.len() - results);
    let ids = asked.last().into_iter().flat_map(|reply| &reply.tool_calls).map(|call| &call.id);
    let is_open = |id: &&String| !results.iter().any(|it| it.tool_call_id.as_ref() == Some(id));
    ids.filter(is_open).cloned().collect()
}

/// Puts `asked` in a form that any template takes after `history`: every call has its result
/// first, and the person never has two turns in a row.
pub fn arranged(history: &[Message], asked: Vec<Message>) -> Vec<Message> {
    let (mut arranged, others): (Vec<_>, Vec<_>) =
        asked.into_iter().partition(|message| message.role == Role::Tool);
    for id in open_calls(history) {
        if !arranged.iter().any(|result| result.tool_call_id.as_ref() == Some(&id)) {
            let cause = failure("the user went on before this call had a result");
            arranged.push(Message::tool_result(id, cause));
        }
    }
    for message in others {
        match arranged.last_mut() {
            Some(last) if (last.role, message.role) == (Role::User, Role::User) => {
                last.content.extend(message.content);
            }
            _ => arranged.push(message),
        }
    }
    arranged
}

/// Cuts the assistant's text, over all its rounds, to so many `bytes`. Calls and results stay,
/// since those tools have run.
fn keep_text(replies: &mut Vec<Message>, mut bytes: usize) {
    replies.retain_mut(|message| {
        if message.role != Role::Assistant {
            return true;
        }
        let mut text = message.text();
        text.truncate(text.floor_char_boundary(bytes));
        bytes -= text.len();
        let is_kept = !text.is_empty() || !message.tool_calls.is_empty();
        message.content = vec![Part::Text(text)];
        is_kept
    });
}

#[cfg(test)]
mod tests {
    use lariat_core::ToolCall;

    use super::*;

    fn calling(text: &str, ids: &[&str]) -> Message {
        let mut message = Message::assistant(text);
        message.tool_calls = ids.iter().map(|id| ToolCall::new(*id, "tool", "{}")).collect();
        message
    }

    #[test]
    fn unheard_text_goes_from_every_round_and_tools_that_ran_stay() {
        let result = Message::tool_result("a", "Sunny");
        let rounds =
            [calling("One moment.", &["a"]), result.clone(), Message::assistant("It is hot.")];
        let kept = |bytes| {
            let mut replies = rounds.to_vec();
            keep_text(&mut replies, bytes);
            replies
        };
        assert_eq!(kept(0), [calling("", &["a"]), result.clone()]);
        assert_eq!(kept(3), [calling("One", &["a"]), result.clone()]);
        assert_eq!(kept(16), [rounds[0].clone(), result, Message::assistant("It is")]);
    }

    #[test]
    fn results_come_first_and_turns_in_a_row_are_joined() {
        let history = [calling("", &["a", "b", "c"]), Message::tool_result("a", "1")];
        let asked =
            vec![Message::user("Wait."), Message::tool_result("c", "3"), Message::user("No.")];
        let arranged = arranged(&history, asked);
        let ids: Vec<_> = arranged.iter().map(|message| message.tool_call_id.as_deref()).collect();
        assert_eq!(ids, [Some("c"), Some("b"), None]);
        assert_eq!(arranged[2].content, ["Wait.", "No."].map(|text| Part::Text(text.into())));
    }
}
