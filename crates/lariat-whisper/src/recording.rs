//! One request's way through its audio.

use std::time::Duration;

use lariat_core::{
    AudioSource, Error, Event, Progress, Result, Segment, Stage, TranscribeOptions, Transcript,
};
use lariat_media::{Window, WindowedAudio, Windower};

use crate::listener::{Instruction, Listener, Verdict};
use crate::mel::SAMPLE_RATE;
use crate::network::Watch;
use crate::timing::Phrase;

const LONGEST_WINDOW: Duration = Duration::from_secs(30);

pub struct Recording {
    audio: WindowedAudio,
    /// Parts of a window that need another pass, the earliest last.
    again: Vec<Window>,
    instruction: Instruction,
    max_tokens: Option<usize>,
    transcript: Transcript,
}

impl Recording {
    pub fn open(
        audio: &AudioSource,
        options: &TranscribeOptions,
        listener: &Listener,
    ) -> Result<Self> {
        let instruction = listener.instruction(options)?;
        Ok(Self {
            audio: WindowedAudio::open(audio.clone(), SAMPLE_RATE, LONGEST_WINDOW)?,
            again: Vec::new(),
            instruction,
            max_tokens: options.max_tokens,
            transcript: Transcript::default(),
        })
    }

    /// Reads a little audio or hears one window. The last step returns the transcript.
    pub fn step(
        &mut self,
        listener: &Listener,
        emit: &dyn Fn(Event),
        watch: Watch,
    ) -> Result<Option<Transcript>> {
        let Some(window) = self.next_window()? else {
            return Ok(self.audio.is_read().then(|| std::mem::take(&mut self.transcript)));
        };
        let millis = |time: Duration| time.as_millis() as u64;
        let (done, total) = (millis(time_of(window.start)), self.audio.total.map(millis));
        emit(Event::Progress(Progress::new(Stage::Transcribe, "", done, total)));
        // Given silence, Whisper makes words up.
        if window.silent {
            return Ok(None);
        }
        let verdict = listener.listen(&window.samples, &mut self.instruction, watch);
        match verdict.map_err(Error::inference)? {
            Verdict::NoSpeech => {}
            Verdict::Split => self.queue(&window, 0, time_of(window.samples.len()) * 2 / 3),
            Verdict::Spoken { phrases, language, rest } => {
                self.transcript.language = Some(language.to_owned());
                for phrase in phrases {
                    emit(Event::Segment(self.record(window.start, phrase, listener)?));
                }
                rest.into_iter().for_each(|from| self.queue(&window, from, LONGEST_WINDOW));
            }
        }
        Ok(None)
    }

    fn next_window(&mut self) -> Result<Option<Window>> {
        if let Some(window) = self.again.pop() {
            return Ok(Some(window));
        }
        let window = self.audio.advance()?;
        if let Some(window) = &window {
            self.transcript.duration = time_of(window.start + window.samples.len());
        }
        Ok(window)
    }

    /// Puts the part of `window` after `from` next in line, cut at pauses to at most `longest`.
    fn queue(&mut self, window: &Window, from: usize, longest: Duration) {
        let mut windower = Windower::new(SAMPLE_RATE, longest);
        windower.push(&window.samples[from..]);
        windower.finish();
        let parts: Vec<_> = std::iter::from_fn(|| windower.next_window()).collect();
        let placed = |part: Window| Window { start: window.start + from + part.start, ..part };
        self.again.extend(parts.into_iter().rev().map(placed));
    }

    /// Adds a phrase of the window at `start` to the transcript.
    fn record(&mut self, start: usize, phrase: Phrase, listener: &Listener) -> Result<Segment> {
        let Phrase { span, tokens } = phrase;
        let limit = self.max_tokens.filter(|&most| tokens.len() >= most);
        let text = listener.vocabulary.decode(&tokens[..limit.unwrap_or(tokens.len())]);
        let mut segment = Segment::default();
        (segment.start, segment.end) = (time_of(start + span.start), time_of(start + span.end));
        segment.text = text.trim().to_owned();
        self.transcript.push(segment.clone());
        if limit.is_some() {
            let reason =
                format!("the segment that starts at {:.1?} reached max_tokens", segment.start);
            return Err(Error::truncated(reason, std::mem::take(&mut self.transcript.text)));
        }
        Ok(segment)
    }
}

fn time_of(sample: usize) -> Duration {
    Duration::from_secs(sample as u64) / SAMPLE_RATE
}
