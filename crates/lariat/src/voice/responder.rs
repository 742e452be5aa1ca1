//! Speaks a reply while it is being written, one passage after another.
//!
//! Two models that each use every core are far slower side by side than in turn, and the voice
//! must never wait. So on the CPU the writing pauses while a passage is synthesised.

use std::collections::VecDeque;
use std::ops::Range;
use std::task::{Context, Poll};
use std::time::Duration;

use lariat_core::passages::passage_end;
use lariat_core::{
    Device, Error, Event, Feature, Pcm, Reply, Result, Speak, Speech, SpeechOptions, SpokenWord,
    word_ranges,
};
use lariat_media::Resampler;

use crate::paths::with_absolute_paths;
use crate::{Engine, Task};

/// No passage is begun while this much speech waits to be played, since it may never be.
const MOST_AHEAD: Duration = Duration::from_secs(6);
/// A slow reader's pace, for a voice that gives no word times.
const TIME_PER_BYTE: Duration = Duration::from_millis(80);

/// A model that speaks, and how.
#[derive(Clone)]
pub struct Voice {
    engine: Engine,
    options: SpeechOptions,
    sample_rate: u32,
    shares_cores: bool,
}

impl Voice {
    /// For the replies of `chat`, as samples at `sample_rate`.
    pub fn new(
        engine: &Engine,
        chat: &Engine,
        options: &SpeechOptions,
        sample_rate: u32,
    ) -> Result<Self> {
        let is_on_cpu = |engine: &Engine| engine.model().is_none_or(|it| it.device == Device::Cpu);
        Ok(Self {
            engine: engine.clone(),
            options: with_absolute_paths(options.clone())?,
            sample_rate,
            shares_cores: is_on_cpu(engine) && is_on_cpu(chat),
        })
    }

    /// Ends with the model's refusal of the options, if it has one. No text needs no model pass.
    pub fn check(&self) -> Task<Speech> {
        self.speak("", 0)
    }

    fn speak(&self, passage: &str, offset: usize) -> Task<Speech> {
        let (text, options) = (passage.to_owned(), self.options.clone());
        self.engine.run(Speak { text, options, streamed: true, offset: Some(offset) })
    }
}

/// One reply, as the chat's events and the voice's [`Event::Audio`].
pub struct Responder {
    chat: Option<Task<Reply>>,
    voice: Option<Voice>,
    passage: Option<Passage>,
    /// The chat's reply, or the first failure.
    outcome: Option<Result<Reply>>,
    text: String,
    /// How much of the text has gone to the voice.
    spoken: usize,
    /// The text up to here is spoken without waiting for more, since a tool call came after it.
    settled: usize,
    samples: u64,
    words: Vec<SpokenWord>,
    events: VecDeque<Event>,
}

struct Passage {
    task: Task<Speech>,
    bytes: Range<usize>,
    start: Duration,
    resampler: Option<Resampler>,
    /// The first of its words, if their times are estimates.
    estimated_from: Option<usize>,
}

impl Responder {
    /// Without a voice the reply is only written.
    pub fn new(chat: Task<Reply>, voice: Option<Voice>) -> Self {
        Self {
            chat: Some(chat),
            voice,
            passage: None,
            outcome: None,
            text: String::new(),
            spoken: 0,
            settled: 0,
            samples: 0,
            words: Vec::new(),
            events: VecDeque::new(),
        }
    }

    /// Moves the work on, given how much of the speech has been `played`.
    pub fn advance(&mut self, context: &mut Context<'_>, played: Duration) {
        let was_speaking = self.passage.is_some();
        // A failure of either model cancels the other, which then has to be polled again.
        loop {
            let had_failed = self.has_failed();
            self.read_chat(context);
            self.read_speech(context);
            let has_room = self.duration().saturating_sub(played) < MOST_AHEAD;
            if !(has_room && self.begin_passage()) && self.has_failed() == had_failed {
                break;
            }
        }
        if was_speaking != self.passage.is_some() {
            self.pace_chat();
        }
    }

    /// The oldest event that has not been taken.
    pub fn next_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// How it ended, once its native work has stopped.
    pub fn outcome(&self) -> Option<&Result<Reply>> {
        let is_spoken = self.has_failed() || self.voice.is_none() || self.unspoken().is_empty();
        self.outcome.as_ref().filter(|_| self.chat.is_none() && self.passage.is_none() && is_spoken)
    }

    /// Stops both models, and drops the events that have not been taken. It then ends `Cancelled`,
    /// unless it had already failed.
    pub fn cancel(&mut self) {
        self.fail(Error::Cancelled);
        self.events.clear();
    }

    /// All that has been written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The words that have been synthesised, with their bytes in the text and times in the speech.
    pub fn words(&self) -> &[SpokenWord] {
        &self.words
    }

    /// The length of the speech so far.
    pub fn duration(&self) -> Duration {
        let rate = self.voice.as_ref().map_or(1, |voice| voice.sample_rate);
        Duration::from_secs(self.samples) / rate
    }

    fn read_chat(&mut self, context: &mut Context<'_>) {
        while let Some(chat) = &mut self.chat {
            match chat.poll_event(context) {
                Poll::Pending => return,
                Poll::Ready(Some(Event::Progress(_))) => {}
                Poll::Ready(Some(event)) => {
                    match &event {
                        Event::Text(more) => self.text += more,
                        Event::ToolCall(_) => self.settled = self.text.len(),
                        _ => {}
                    }
                    // The round after a tool's result is a new request, which is not yet paused.
                    if self.passage.is_some() {
                        self.pace_chat();
                    }
                    self.events.push_back(event);
                }
                Poll::Ready(None) => {
                    let Poll::Ready(outcome) = chat.poll_outcome(context) else { return };
                    (self.chat, self.settled) = (None, self.text.len());
                    match outcome {
                        Ok(reply) => drop(self.outcome.get_or_insert(Ok(reply))),
                        Err(error) => self.fail(error),
                    }
                }
            }
        }
    }

    fn read_speech(&mut self, context: &mut Context<'_>) {
        while let Some(mut passage) = self.passage.take() {
            let read = match passage.task.poll_event(context) {
                Poll::Pending => return self.passage = Some(passage),
                Poll::Ready(Some(event)) => {
                    let read = self.take_speech(&mut passage, event);
                    self.passage = Some(passage);
                    read
                }
                Poll::Ready(None) => match passage.task.poll_outcome(context) {
                    Poll::Ready(outcome) => outcome.and_then(|it| self.end_passage(passage, &it)),
                    Poll::Pending => return self.passage = Some(passage),
                },
            };
            read.unwrap_or_else(|error| self.fail(error));
        }
    }

    fn take_speech(&mut self, passage: &mut Passage, event: Event) -> Result<()> {
        match (event, &self.voice) {
            (Event::Words(words), _) => self.words.extend(words.into_iter().map(|mut word| {
                (word.start, word.end) = (passage.start + word.start, passage.start + word.end);
                word
            })),
            (Event::Audio(pcm), Some(voice)) => {
                let new = || Resampler::new(pcm.sample_rate, voice.sample_rate);
                let (resampler, mut samples) = (passage.resampler.take(), Vec::new());
                let resampler = passage.resampler.insert(resampler.map_or_else(new, Ok)?);
                resampler.push(&pcm.samples, &mut samples)?;
                self.emit_audio(samples);
            }
            _ => {}
        }
        Ok(())
    }

    /// Whether there was one to begin.
    fn begin_passage(&mut self) -> bool {
        let is_free = self.passage.is_none() && !self.has_failed();
        let Some(voice) = self.voice.as_ref().filter(|_| is_free) else { return false };
        let is_settled = self.settled > self.spoken;
        let rest = &self.text[self.spoken..if is_settled { self.settled } else { self.text.len() }];
        // A passage such as a list's first number has no sound, so the next still has to be short.
        let length = passage_end(rest, self.samples == 0).or(is_settled.then_some(rest.len()));
        let Some(bytes) = length.map(|length| self.spoken..self.spoken + length) else {
            return false;
        };
        let task = voice.speak(&self.text[bytes.clone()], bytes.start);
        let has_times = voice.engine.capabilities().supports(Feature::SpokenWords);
        let estimated_from = (!has_times).then_some(self.words.len());
        let passage =
            Passage { task, bytes, start: self.duration(), resampler: None, estimated_from };
        self.estimate_words(&passage, TIME_PER_BYTE);
        self.spoken = passage.bytes.end;
        self.passage = Some(passage);
        true
    }

    fn end_passage(&mut self, mut passage: Passage, speech: &Speech) -> Result<()> {
        let mut tail = Vec::new();
        passage.resampler.take().map_or(Ok(()), |resampler| resampler.finish(&mut tail))?;
        self.emit_audio(tail);
        let length = self.duration() - passage.start;
        self.estimate_words(&passage, length / passage.bytes.len().max(1) as u32);
        if speech.truncated {
            let reason = "the voice did not stop by itself, so some words may be unspoken";
            return Err(Error::truncated(reason, self.text[..self.spoken].to_owned()));
        }
        Ok(())
    }

    fn estimate_words(&mut self, passage: &Passage, time_per_byte: Duration) {
        let Some(first) = passage.estimated_from else { return };
        let (text, offset) = (&self.text[passage.bytes.clone()], passage.bytes.start);
        let time = |byte: usize| passage.start + time_per_byte * byte as u32;
        self.words.truncate(first);
        self.words.extend(word_ranges(text).into_iter().map(|bytes| {
            let mut word = SpokenWord::default();
            (word.start, word.end) = (time(bytes.start), time(bytes.end));
            word.bytes = offset + bytes.start..offset + bytes.end;
            word.text = text[bytes].into();
            word
        }));
    }

    fn emit_audio(&mut self, samples: Vec<f32>) {
        if let Some(voice) = self.voice.as_ref().filter(|_| !samples.is_empty()) {
            self.samples += samples.len() as u64;
            self.events.push_back(Event::Audio(Pcm::new(samples, voice.sample_rate)));
        }
    }

    fn pace_chat(&self) {
        if self.voice.as_ref().is_some_and(|voice| voice.shares_cores) {
            self.chat.iter().for_each(|chat| chat.pause(self.passage.is_some()));
        }
    }

    fn fail(&mut self, error: Error) {
        if !self.has_failed() {
            self.outcome = Some(Err(error));
        }
        self.chat.iter().for_each(Task::cancel);
        self.passage.iter().for_each(|passage| passage.task.cancel());
    }

    fn has_failed(&self) -> bool {
        matches!(self.outcome, Some(Err(_)))
    }

    fn unspoken(&self) -> &str {
        self.text[self.spoken..].trim()
    }
}

/// How many bytes of their text the words take that have ended once so much has been `played`.
pub fn heard_bytes(words: &[SpokenWord], played: Duration) -> usize {
    words.iter().take_while(|word| word.end <= played).last().map_or(0, |word| word.bytes.end)
}
