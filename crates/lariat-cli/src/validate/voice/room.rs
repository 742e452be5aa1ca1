//! A simulated room for a voice session: a person, a microphone, and speakers that it may hear.
//!
//! The tests and the benchmark use it too.

use std::collections::VecDeque;
use std::task::Poll;
use std::time::{Duration, Instant};

use lariat::{Blocking, Error, Event, Result, SpokenReply, Task, VoiceSession};

pub const SAMPLE_RATE: u32 = 16_000;
const PERIOD: Duration = Duration::from_millis(10);
const SAMPLES: usize = SAMPLE_RATE as usize / 100;
/// What counts as a session that will never answer.
const PATIENCE: Duration = Duration::from_secs(180);

pub struct Room {
    pub session: VoiceSession,
    task: Option<Blocking<()>>,
    /// Whether time passes at once while there is sound. Only the waits for a model are then real.
    pub is_hurried: bool,
    /// What the person has yet to say.
    saying: VecDeque<f32>,
    /// The sound on its way from the speakers to the microphone, and how much of it arrives.
    echo: (VecDeque<f32>, f32),
    due: Instant,
    pub notes: Notes,
}

/// What has happened since they were last taken.
#[derive(Default)]
pub struct Notes {
    pub events: Vec<(Instant, Event)>,
    /// The speech that was played.
    pub speech: Vec<f32>,
    /// When that began and ended.
    pub first_sound: Option<Instant>,
    pub last_sound: Option<Instant>,
    /// When the person's latest words began and ended.
    pub onset: Option<Instant>,
    pub offset: Option<Instant>,
}

impl Room {
    /// The session has to be at [`SAMPLE_RATE`]. The room starts with no echo, as with headphones.
    pub fn new((session, task): (VoiceSession, Task<()>)) -> Self {
        let (saying, echo, notes) = Default::default();
        let task = Some(task.blocking());
        Self { session, task, is_hurried: false, saying, echo, due: Instant::now(), notes }
    }

    /// Has the microphone hear the speakers, so much later and so many decibels louder.
    pub fn set_echo(&mut self, delay: Duration, decibels: f32) {
        let samples = (delay * SAMPLE_RATE).as_secs() as usize;
        self.echo = (vec![0.0; samples].into(), 10_f32.powf(decibels / 20.0));
    }

    /// Has the person begin to say this, without the silence at its ends.
    pub fn say(&mut self, samples: &[f32]) {
        let peak = samples.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
        let is_sound = |sample: &f32| sample.abs() > peak / 50.0;
        let (first, last) = (samples.iter().position(is_sound), samples.iter().rposition(is_sound));
        self.saying.extend(first.zip(last).map_or(&[][..], |(first, last)| &samples[first..=last]));
        (self.notes.onset, self.notes.offset) = (None, None);
    }

    /// Lets time pass until the notes show what is wanted.
    pub fn until(&mut self, mut holds: impl FnMut(&Notes) -> bool) -> Result<()> {
        let began = Instant::now();
        while !holds(&self.notes) {
            if began.elapsed() > PATIENCE {
                let is_stage = |it: &&Event| !matches!(it, Event::Text(_) | Event::Words(_));
                let events = self.notes.events.iter().map(|(_, event)| event).filter(is_stage);
                let last = Vec::from_iter(events.rev().take(4));
                let reason = format!(
                    "the voice session did not get that far; latest first, it gave {last:?}"
                );
                return Err(Error::timed_out(reason));
            }
            self.tick()?;
        }
        Ok(())
    }

    /// Lets time pass until an event comes that is `wanted`.
    pub fn until_event(&mut self, wanted: impl Fn(&Event) -> bool) -> Result<()> {
        self.until(|notes| notes.time_of(&wanted).is_some())
    }

    /// Lets time pass until a reply has ended, and takes the notes.
    pub fn until_reply(&mut self) -> Result<(SpokenReply, Notes)> {
        self.until(|notes| notes.reply().is_some())?;
        let notes = std::mem::take(&mut self.notes);
        Ok((notes.reply().cloned().unwrap_or_default(), notes))
    }

    pub fn wait(&mut self, time: Duration) -> Result<()> {
        (0..time.as_millis() / PERIOD.as_millis()).try_for_each(|_| self.tick())
    }

    /// Ends the session, and waits for that.
    pub fn leave(self) -> Result<()> {
        drop(self.session);
        self.task.map_or(Ok(()), Blocking::wait)
    }

    /// Plays one period, and records one. As with a device, that can be pushed only once it is over.
    fn tick(&mut self) -> Result<()> {
        // A caller that was busy for long must not make the room catch up.
        let began = self.due.max(Instant::now() - 5 * PERIOD);
        let mut played = [0.0; SAMPLES];
        let speech = self.session.pull(&mut played);
        let is_skipped = self.is_hurried && (speech > 0 || !self.saying.is_empty());
        self.due = if is_skipped { Instant::now() } else { began + PERIOD };
        if speech > 0 {
            self.notes.speech.extend(&played[..speech]);
            self.notes.first_sound.get_or_insert(began);
            self.notes.last_sound = Some(self.due);
        }
        if !self.saying.is_empty() {
            self.notes.onset.get_or_insert(began);
            self.notes.offset = (self.saying.len() <= SAMPLES).then_some(self.due);
        }
        while let Some(task) = &mut self.task {
            match task.next_within(self.due.saturating_duration_since(Instant::now())) {
                Poll::Ready(Some(event)) => self.notes.events.push((Instant::now(), event)),
                Poll::Ready(None) => self.task.take().map_or(Ok(()), Blocking::wait)?,
                Poll::Pending => break,
            }
        }
        let (on_its_way, gain) = &mut self.echo;
        on_its_way.extend(played);
        let echo = on_its_way.drain(..SAMPLES);
        let heard = echo.map(|echo| echo * *gain + self.saying.pop_front().unwrap_or(0.0));
        self.session.blocking_push(&heard.collect::<Vec<_>>())
    }
}

impl Notes {
    /// When the first event came that is `wanted`.
    pub fn time_of(&self, wanted: impl Fn(&Event) -> bool) -> Option<Instant> {
        self.events.iter().find(|(_, event)| wanted(event)).map(|(at, _)| *at)
    }

    pub fn reply(&self) -> Option<&SpokenReply> {
        self.events.iter().find_map(|(_, event)| match event {
            Event::ReplyEnded(reply) => Some(reply),
            _ => None,
        })
    }

    pub fn errors(&self) -> Vec<&Error> {
        let errors = self.events.iter().filter_map(|(_, event)| match event {
            Event::Error(error) => Some(error),
            _ => None,
        });
        errors.collect()
    }
}

pub fn is_speech_start(event: &Event) -> bool {
    matches!(event, Event::VoiceActivity(lariat::VoiceActivity::Started(_)))
}

pub fn is_reply_end(event: &Event) -> bool {
    matches!(event, Event::ReplyEnded(_))
}
