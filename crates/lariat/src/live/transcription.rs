//! The loop of one live transcription.

use std::sync::Arc;
use std::task::Poll;
use std::thread;
use std::time::Duration;

use lariat_core::{
    AudioSource, CancelToken, Error, Event, Pcm, Result, Segment, TranscribeOptions, Transcript,
};
use lariat_media::{Utterances, Window};

use super::input::Intake;
use super::{WAITING_POLL, WORKING_POLL};
use crate::Engine;
use crate::task::Mailbox;

/// An utterance comes with about a second of the background around it, which this includes.
const SECONDS_TO_TELL_LANGUAGE: usize = 3;

pub struct Session<'a> {
    pub engine: Engine,
    pub options: TranscribeOptions,
    pub sample_rate: u32,
    pub mailbox: Arc<Mailbox>,
    pub cancel: &'a CancelToken,
}

impl Session<'_> {
    pub fn run(&self, intake: &Intake<f32>) -> Result<Transcript> {
        // Silence needs no model pass, so bad options are refused now and not at the first word.
        self.transcribe(&[0.0], None)?;

        let mut utterances = match self.options.voice_filter {
            Some(false) => Utterances::new(self.sample_rate),
            _ => Utterances::of_speech(self.sample_rate)?,
        };
        let (mut transcript, mut guess) = (Transcript::default(), String::new());
        loop {
            self.cancel.check()?;
            let taken = intake.take(WAITING_POLL);
            match &taken {
                Some(samples) => utterances.push(samples),
                None => utterances.finish(),
            }
            let mut has_settled = false;
            while let Some(window) = utterances.next_window()? {
                has_settled |= !window.silent;
                self.settle(window, &mut transcript, &mut guess)?;
            }
            if taken.is_none() {
                break;
            }
            // A guess is worth a pass only if it is of the latest audio, and would be read.
            let is_wanted = !has_settled && self.mailbox.is_keeping_up();
            if let Some(window) = is_wanted.then(|| utterances.preview()).flatten() {
                let language = self.carried_language(&window, &transcript);
                match self.transcribe(&window.samples, language) {
                    Ok(Transcript { text, .. }) | Err(Error::Truncated { partial: text, .. }) => {
                        self.revise(&mut guess, text)
                    }
                    Err(Error::Busy { .. }) => {}
                    Err(error) => return Err(error),
                }
            }
        }
        if transcript.duration.is_zero() {
            AudioSource::Pcm(Pcm::default()).validate()?;
        }
        Ok(transcript)
    }

    fn settle(
        &self,
        window: Window,
        transcript: &mut Transcript,
        guess: &mut String,
    ) -> Result<()> {
        let time_of = |sample: usize| Duration::from_secs(sample as u64) / self.sample_rate;
        let offset = time_of(window.start);
        transcript.duration = time_of(window.start + window.samples.len());
        let heard = if window.silent {
            Ok(Transcript::default())
        } else {
            self.transcribe_when_free(&window.samples, self.carried_language(&window, transcript))
        };
        self.revise(guess, String::new());
        let heard = match heard {
            Err(Error::Truncated { reason, partial, .. }) => {
                let mut rest = Segment::default();
                rest.text = partial;
                transcript.push(rest);
                let reason = format!("in the utterance at {offset:.1?}, {reason}");
                return Err(Error::truncated(reason, std::mem::take(&mut transcript.text)));
            }
            heard => heard?,
        };
        transcript.language = transcript.language.take().or(heard.language);
        for mut segment in heard.segments {
            (segment.start, segment.end) =
                (offset + segment.start, transcript.duration.min(offset + segment.end));
            for word in &mut segment.words {
                (word.start, word.end) = (offset + word.start, segment.end.min(offset + word.end));
            }
            transcript.push(segment.clone());
            self.mailbox.push(Event::Segment(segment));
        }
        Ok(())
    }

    /// A word or two is little to go by, so a short utterance keeps the language of the last.
    fn carried_language<'t>(&self, window: &Window, so_far: &'t Transcript) -> Option<&'t str> {
        let is_short = window.samples.len() < SECONDS_TO_TELL_LANGUAGE * self.sample_rate as usize;
        so_far.segments.last().filter(|_| is_short)?.language.as_deref()
    }

    fn revise(&self, guess: &mut String, text: String) {
        if *guess != text {
            guess.clone_from(&text);
            self.mailbox.push(Event::Provisional(text));
        }
    }

    /// Retries while the queue is full, since live audio cannot be sent again later.
    fn transcribe_when_free(&self, samples: &[f32], language: Option<&str>) -> Result<Transcript> {
        loop {
            match self.transcribe(samples, language) {
                Err(Error::Busy { .. }) => thread::sleep(WAITING_POLL),
                outcome => return outcome,
            }
        }
    }

    /// A cancel is passed on, and this returns only when the native work has stopped.
    fn transcribe(&self, samples: &[f32], carried: Option<&str>) -> Result<Transcript> {
        self.cancel.check()?;
        let audio = Pcm::new(samples.to_vec(), self.sample_rate);
        let mut options = self.options.clone();
        options.language = options.language.or(carried.map(str::to_owned));
        let mut task = self.engine.transcribe(audio, &options).blocking();
        while task.next_within(WORKING_POLL) != Poll::Ready(None) {
            if self.cancel.is_cancelled() {
                task.cancel();
            }
        }
        match task.wait() {
            // A model may name a language that it cannot be asked for.
            Err(Error::InvalidInput { field, .. }) if field == "language" && carried.is_some() => {
                self.transcribe(samples, None)
            }
            outcome => outcome,
        }
    }
}
