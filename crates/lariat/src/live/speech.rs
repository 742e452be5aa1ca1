//! The loop of one speech whose text is pushed.

use std::sync::Arc;
use std::task::Poll;
use std::thread;
use std::time::{Duration, Instant};

use lariat_core::passages::passage_end;
use lariat_core::{CancelToken, Error, Event, Result, Speak, Speech, SpeechOptions, Stage};

use super::input::Intake;
use super::{WAITING_POLL, WORKING_POLL};
use crate::Engine;
use crate::task::Mailbox;

/// A line with no full stop may be wrapped text. If no more comes for this long, it is spoken.
const LINE_PATIENCE: Duration = Duration::from_millis(700);

pub struct Session<'a> {
    engine: Engine,
    options: SpeechOptions,
    mailbox: Arc<Mailbox>,
    cancel: &'a CancelToken,
    /// The bytes of text that have been spoken, and the samples that they made.
    offset: usize,
    samples: u64,
    speech: Speech,
}

impl<'a> Session<'a> {
    pub fn new(
        engine: Engine,
        options: SpeechOptions,
        mailbox: Arc<Mailbox>,
        cancel: &'a CancelToken,
    ) -> Self {
        Self { engine, options, mailbox, cancel, offset: 0, samples: 0, speech: Speech::default() }
    }

    pub fn run(mut self, intake: &Intake<char>) -> Result<Speech> {
        // No text needs no model pass, so bad options are refused now and not at the first word.
        self.speak("")?;
        let (mut text, mut last_push) = (String::new(), Instant::now());
        while let Some(pushed) = intake.take(WAITING_POLL) {
            self.cancel.check()?;
            if !pushed.is_empty() {
                text.extend(pushed);
                last_push = Instant::now();
            } else if text.ends_with('\n') && last_push.elapsed() > LINE_PATIENCE {
                let line: String = text.drain(..text.trim_end().len()).collect();
                self.speak_when_free(&line)?;
            }
            let mut rest = text.as_str();
            while let Some(length) = passage_end(rest, self.offset == 0) {
                self.speak_when_free(&rest[..length])?;
                rest = &rest[length..];
            }
            text.drain(..text.len() - rest.len());
        }
        self.speak_when_free(text.trim_end())?;
        self.cancel.check()?;
        match (self.offset, self.samples) {
            (0, _) => Err(Error::invalid("text", "it is empty")),
            (_, 0) => Err(Speak::nothing_to_pronounce()),
            _ => Ok(self.speech),
        }
    }

    /// Retries while the queue is full, since the caller cannot tell which text was refused.
    fn speak_when_free(&mut self, passage: &str) -> Result<()> {
        if passage.is_empty() || self.options.max_frames == Some(0) {
            self.speech.truncated |= !passage.trim().is_empty();
            return Ok(());
        }
        loop {
            match self.speak(passage) {
                Err(Error::Busy { .. }) => thread::sleep(WAITING_POLL),
                outcome => return outcome,
            }
        }
    }

    /// A cancel is passed on, and this returns only when the native work has stopped.
    fn speak(&mut self, passage: &str) -> Result<()> {
        self.cancel.check()?;
        let (text, options) = (passage.to_owned(), self.options.clone());
        let mut task = self
            .engine
            .run(Speak { text, options, streamed: true, offset: Some(self.offset) })
            .blocking();
        loop {
            if self.cancel.is_cancelled() {
                task.cancel();
                break;
            }
            // Leaving its events unread pauses the request, as the reader's own would be.
            if self.mailbox.is_full() {
                thread::sleep(WAITING_POLL);
                continue;
            }
            match task.next_within(WORKING_POLL) {
                Poll::Ready(Some(event)) => self.pass_on(event),
                Poll::Ready(None) => break,
                Poll::Pending => {}
            }
        }
        let Speech { audio, frames, truncated, .. } = task.wait()?;
        self.speech.duration =
            Duration::from_secs(self.samples).checked_div(audio.sample_rate).unwrap_or_default();
        (self.speech.audio, self.speech.frames) = (audio, self.speech.frames + frames);
        self.speech.truncated |= truncated;
        self.options.max_frames = self.options.max_frames.map(|most| most.saturating_sub(frames));
        self.offset += passage.len();
        Ok(())
    }

    /// Gives an event of the current passage its place in the whole speech.
    fn pass_on(&mut self, mut event: Event) {
        match &mut event {
            Event::Audio(pcm) => self.samples += pcm.samples.len() as u64,
            Event::Words(words) => words.iter_mut().for_each(|word| {
                (word.start, word.end) =
                    (word.start + self.speech.duration, word.end + self.speech.duration);
            }),
            Event::Progress(progress) if progress.stage == Stage::Speak => {
                (progress.done, progress.total) = (progress.done + self.offset as u64, None);
            }
            Event::Progress(progress) if progress.stage == Stage::Vocode => {
                progress.done += self.speech.frames as u64
            }
            _ => {}
        }
        self.mailbox.push(event);
    }
}
