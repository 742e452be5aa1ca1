//! The loop of one voice session: who has the floor, and what is answered when.

use std::task::{Context, Poll, Waker};
use std::time::Duration;

use lariat_core::{
    CancelToken, Error, ErrorKind, Event, Message, Pcm, ReplyOutcome, Result, Role, VoiceActivity,
    VoiceSessionOptions,
};
use lariat_media::EchoCanceller;

use super::inbox::{Command, Reader};
use super::listener::{Heard, Listener};
use super::playback::Playback;
use super::responder::{Responder, Voice};
use super::tools::Relay;
use super::turn::{Turn, arranged, open_calls};
use crate::task::Mailbox;
use crate::{ChatSession, Engine, Task};

/// How often the cancel flag and the playback are looked at, if nothing wakes the loop sooner.
const TICK: Duration = Duration::from_millis(10);

pub struct Conversation {
    chat: ChatSession,
    listener: Listener,
    echo: Option<EchoCanceller>,
    voice: Voice,
    output_rate: u32,
    barge_in: bool,
    /// Requests that show whether each model takes its options. The chat's also fills the KV cache.
    checks: Vec<Task<()>>,
    /// What the person and the app have said since the last reply that was heard.
    unanswered: Vec<Message>,
    /// Whether that is to be answered as soon as the floor is free.
    is_due: bool,
    turn: Option<Turn>,
    /// A reply that was begun in a pause. Nothing of it comes out until the turn has ended.
    draft: Option<Turn>,
    withdrawn: Vec<Responder>,
    is_finished: bool,
}

/// Where sound, calls and events go.
#[derive(Clone, Copy)]
struct Outlets<'a> {
    playback: &'a Playback,
    tools: &'a Relay,
    events: &'a Mailbox,
}

impl Conversation {
    pub fn new(
        recognizer: &Engine,
        chat: &ChatSession,
        voice: &Engine,
        sample_rate: u32,
        options: &VoiceSessionOptions,
    ) -> Result<Self> {
        options.validate()?;
        let output_rate = options.output_rate.unwrap_or(sample_rate);
        let echo = options.echo_cancellation.then(|| EchoCanceller::new(sample_rate, output_rate));
        let echo = echo.transpose()?;
        let rate = if echo.is_some() { EchoCanceller::RATE } else { sample_rate };
        let mut listener = Listener::new(recognizer, rate)?;
        listener.transcribe_with(&options.transcription);
        listener.detect(options.detect_turns.then(|| (options.detector(), Listener::PREFIX)))?;
        let voice = Voice::new(voice, chat.engine(), &options.speech, output_rate)?;
        let silence = Pcm::new(vec![0.0], rate);
        let checks = vec![
            recognizer.transcribe(silence, &options.transcription).and_then(|_| Ok(())),
            voice.check().and_then(|_| Ok(())),
            chat.prefill(arranged(&chat.history(), vec![Message::user("Hello")])),
        ];
        Ok(Self {
            chat: chat.clone(),
            listener,
            echo,
            voice,
            output_rate,
            barge_in: options.barge_in,
            checks,
            unanswered: Vec::new(),
            is_due: false,
            turn: None,
            draft: None,
            withdrawn: Vec::new(),
            is_finished: false,
        })
    }

    /// Returns only when all native work has stopped.
    pub fn run(
        mut self,
        inbox: &Reader,
        playback: &Playback,
        tools: &Relay,
        events: &Mailbox,
        cancel: &CancelToken,
    ) -> Result<()> {
        let (parker, unparker) = parking::pair();
        let (waker, to) = (Waker::from(unparker), Outlets { playback, tools, events });
        let context = &mut Context::from_waker(&waker);
        let ending = loop {
            if cancel.is_cancelled() || inbox.is_abandoned() {
                break cancel.check();
            }
            // A reader that has fallen behind pauses the session, as it would any request.
            let step = if events.is_full() { Ok(false) } else { self.step(context, inbox, to) };
            match step {
                Err(error) => break Err(error),
                Ok(_) if self.is_finished && self.is_idle() && self.checks.is_empty() => {
                    break Ok(());
                }
                Ok(true) => {}
                Ok(false) => drop(parker.park_timeout(TICK)),
            }
        };
        self.stop(playback);
        while !self.has_stopped(context, to) {
            parker.park_timeout(TICK);
        }
        if !self.unanswered.is_empty() {
            let history = self.chat.history();
            self.chat.append_from(&self.chat, history.len(), arranged(&history, self.unanswered));
        }
        ending
    }

    /// Whether there may be more to do at once.
    fn step(&mut self, context: &mut Context, inbox: &Reader, to: Outlets) -> Result<bool> {
        self.poll_checks(context)?;
        let command = if self.listener.is_behind() { Poll::Pending } else { inbox.poll(context) };
        let played = inbox.take_played();
        self.echo.as_mut().map_or(Ok(()), |echo| echo.note_played(&played))?;
        let has_obeyed = command.is_ready();
        if let Poll::Ready(command) = command {
            self.obey(command, to.playback).or_else(|error| report(error, to.events))?;
        }
        while let Poll::Ready(heard) = self.listener.poll(context) {
            self.hear(heard, to)?;
        }
        self.poll_withdrawn(context);
        self.draft.iter_mut().for_each(|draft| draft.responder.advance(context, Duration::ZERO));
        let has_begun = self.begin_turn();
        let has_ended = self.advance_turn(context, to)?;
        Ok(has_obeyed || has_begun || has_ended)
    }

    fn obey(&mut self, command: Command, playback: &Playback) -> Result<()> {
        self.is_finished |= matches!(command, Command::Finish);
        match command {
            Command::Listen(samples) => {
                let cleaned = self.echo.as_mut().map(|echo| echo.clean(&samples)).transpose()?;
                self.listener.push(&cleaned.unwrap_or(samples))?;
            }
            Command::Send(messages) => {
                self.check_sent(&messages)?;
                self.interrupt(playback);
                self.unanswered.extend(messages);
                self.is_due = true;
            }
            Command::Interrupt => self.interrupt(playback),
            Command::EndTurn | Command::Finish if self.listener.has_open_turn() => {
                self.listener.commit()?;
            }
            Command::EndTurn | Command::Finish => {}
        }
        Ok(())
    }

    /// A result that comes too late must not stop the reply that has taken its place.
    fn check_sent(&self, messages: &[Message]) -> Result<()> {
        let open = if self.turn.is_some() { Vec::new() } else { open_calls(&self.chat.history()) };
        let is_stray = |message: &Message| {
            message.role == Role::Tool && !message.tool_call_id.iter().any(|id| open.contains(id))
        };
        match messages.iter().position(is_stray) {
            Some(index) => Err(Error::invalid(
                format!("messages[{index}].tool_call_id"),
                "no call of that id is waiting for its result",
            )),
            None if messages.is_empty() => Err(Error::invalid("messages", "there are none")),
            None => Ok(()),
        }
    }

    fn hear(&mut self, heard: Heard, to: Outlets) -> Result<()> {
        match heard {
            Heard::Started(time) => {
                if self.barge_in {
                    self.interrupt(to.playback);
                }
                to.events.push(Event::VoiceActivity(VoiceActivity::Started(time)));
            }
            Heard::Draft(text) if self.turn.is_none() => {
                let asked = self.unanswered.iter().cloned().chain([Message::user(text)]).collect();
                self.withdraw_draft();
                self.draft = Some(Turn::start(&self.chat, asked, &self.voice, self.output_rate));
            }
            Heard::Draft(_) => {}
            Heard::Resumed => self.withdraw_draft(),
            Heard::Stopped(time) | Heard::Committed(time) => {
                to.events.push(Event::VoiceActivity(VoiceActivity::Stopped(time)));
            }
            // A noise that stopped a reply before its first word leaves the question to be answered.
            Heard::Transcribed(Ok(transcript)) => {
                let said = Some(&transcript.text).filter(|text| !text.is_empty());
                self.unanswered.extend(said.map(Message::user));
                self.is_due = !self.unanswered.is_empty();
                to.events.push(Event::Transcript(transcript));
            }
            Heard::Transcribed(Err(error)) => report(error, to.events)?,
        }
        Ok(())
    }

    /// Whether a reply was begun.
    fn begin_turn(&mut self) -> bool {
        let has_floor = !self.listener.is_speaking() && !self.listener.is_working();
        if self.turn.is_some() || !has_floor || !std::mem::take(&mut self.is_due) {
            return false;
        }
        self.turn = self.draft.take_if(|draft| draft.asked == self.unanswered);
        self.withdraw_draft();
        if self.turn.is_none() && !self.unanswered.is_empty() {
            let asked = self.unanswered.clone();
            self.turn = Some(Turn::start(&self.chat, asked, &self.voice, self.output_rate));
        }
        self.turn.is_some()
    }

    /// Whether the reply has ended.
    fn advance_turn(&mut self, context: &mut Context, to: Outlets) -> Result<bool> {
        self.turn.iter_mut().for_each(|turn| turn.play(context, to.playback, to.tools, to.events));
        let Some(turn) = self.turn.take_if(|turn| turn.is_over(to.playback)) else {
            return Ok(false);
        };
        let asked = turn.asked.len();
        let (reply, failure) = turn.end(&self.chat);
        // A question whose reply was stopped before its first word joins the next. One that failed
        // is dropped, since it may be the cause.
        if !reply.messages.is_empty() || reply.outcome != ReplyOutcome::Interrupted {
            self.unanswered.drain(..asked);
        }
        let reported = failure.map_or(Ok(()), |error| report(error, to.events));
        to.events.push(Event::ReplyEnded(reply));
        reported.map(|()| true)
    }

    fn interrupt(&mut self, playback: &Playback) {
        self.turn.iter_mut().for_each(|turn| turn.interrupt(playback));
        self.is_due = false;
    }

    fn withdraw_draft(&mut self) {
        if let Some(Turn { mut responder, .. }) = self.draft.take() {
            responder.cancel();
            self.withdrawn.push(responder);
        }
    }

    fn poll_withdrawn(&mut self, context: &mut Context) {
        self.withdrawn.retain_mut(|responder| {
            responder.advance(context, Duration::ZERO);
            responder.outcome().is_none()
        });
    }

    /// A worker that was lost during a check is no refusal. A turn will start it again.
    fn poll_checks(&mut self, context: &mut Context) -> Result<()> {
        use ErrorKind::{Closed, ContextExceeded, InvalidInput, Model, Unsupported};
        let mut refusal = Ok(());
        self.checks.retain_mut(|check| {
            let Poll::Ready(outcome) = check.poll_outcome(context) else { return true };
            if let Err(error) = outcome
                && let InvalidInput | Unsupported | ContextExceeded | Model | Closed = error.kind()
            {
                refusal = Err(error);
            }
            false
        });
        refusal
    }

    fn is_idle(&self) -> bool {
        self.turn.is_none() && !self.is_due && !self.listener.is_working()
    }

    fn stop(&mut self, playback: &Playback) {
        self.checks.iter().for_each(Task::cancel);
        self.listener.cancel();
        self.withdraw_draft();
        self.interrupt(playback);
    }

    /// The session's outcome is already known, so failures no longer matter.
    fn has_stopped(&mut self, context: &mut Context, to: Outlets) -> bool {
        let _ = (self.poll_checks(context), self.listener.poll(context));
        let _ = self.advance_turn(context, to);
        self.poll_withdrawn(context);
        self.is_idle() && self.checks.is_empty() && self.withdrawn.is_empty()
    }
}

/// A failure is an event, unless no later turn could work.
fn report(error: Error, events: &Mailbox) -> Result<()> {
    match error.kind() {
        ErrorKind::Closed | ErrorKind::CleanupUnverified => return Err(error),
        _ => events.push(Event::Error(error)),
    }
    Ok(())
}
