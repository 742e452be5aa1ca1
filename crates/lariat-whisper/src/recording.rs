//! One request's way through its audio.

use std::ops::Range;
use std::time::Duration;

use lariat_core::{Error, Event, Result, Segment, Transcribe, Transcript, Word};
use lariat_media::{Excerpt, Packing, WindowedAudio};

use crate::listener::{Heard, Instruction, Listener, Verdict};
use crate::mel::SAMPLE_RATE;
use crate::network::Watch;
use crate::phrases::{Phrase, TimedWord, take_unfinished};
use crate::vocabulary::{Language, Vocabulary};

/// Speech that fills all of Whisper's 30 s looks cut off to it, and it leaves the last words out.
const LONGEST_WINDOW: Duration = Duration::from_secs(29);

pub struct Recording {
    audio: WindowedAudio,
    /// Parts of a window that need another pass, the earliest last.
    again: Vec<Excerpt>,
    instruction: Instruction,
    /// That of the last speech.
    language: Option<Language>,
    max_tokens: Option<usize>,
    transcript: Transcript,
}

impl Recording {
    pub fn open(Transcribe { audio, options }: &Transcribe, listener: &Listener) -> Result<Self> {
        let filter = options.voice_filter.unwrap_or(true).then_some(Packing::Joined);
        Ok(Self {
            instruction: listener.instruction(options)?,
            audio: WindowedAudio::open(
                audio.clone(),
                options.track,
                SAMPLE_RATE,
                LONGEST_WINDOW,
                filter,
            )?,
            again: Vec::new(),
            language: None,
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
        self.audio.progress().map(Event::Progress).into_iter().for_each(emit);
        let is_whole = self.again.is_empty();
        let Some(window) =
            self.again.pop().map_or_else(|| self.audio.advance(), |next| Ok(Some(next)))?
        else {
            self.transcript.duration = self.audio.duration();
            return Ok(self.audio.is_read().then(|| std::mem::take(&mut self.transcript)));
        };
        let verdict = listener.listen(&window, &self.instruction, self.language, watch);
        let end = window.samples.len();
        match verdict.map_err(Error::inference)? {
            Verdict::NoSpeech => {}
            Verdict::Split(cut) => {
                [cut..end, 0..cut].into_iter().for_each(|part| self.queue(&window, part))
            }
            Verdict::Spoken(mut heard) => {
                if is_whole && self.audio.continues(&window) {
                    heard.rest = take_unfinished(&mut heard.phrases, end / 2).or(heard.rest);
                }
                self.language = heard.language;
                for phrase in &heard.phrases {
                    let segment = self.segment(&window, phrase, &heard);
                    emit(Event::Segment(self.record(segment, &listener.vocabulary)?));
                }
                if let Some(from) = heard.rest {
                    self.queue(&window, from..end);
                    // With the speech that follows it, the rest has context and costs no pass of its own.
                    if is_whole {
                        let rest = self.again.pop().and_then(|rest| self.audio.put_back(rest));
                        self.again.extend(rest);
                    }
                }
            }
        }
        Ok(None)
    }

    /// Puts a part of `window` next in line.
    fn queue(&mut self, window: &Excerpt, part: Range<usize>) {
        self.again.extend(Some(window.slice(part)).filter(|part| !part.speech.is_empty()));
    }

    fn segment(&self, window: &Excerpt, phrase: &Phrase, heard: &Heard) -> Segment {
        let word = |TimedWord { text, span, confidence }: &TimedWord| {
            let mut word = Word::default();
            (word.text, word.confidence) = (text.clone(), *confidence);
            word.start = self.audio.time_of(window.origin(span.start));
            word.end = self.audio.time_of(window.origin(span.end - 1) + 1);
            word
        };
        let mut segment = Segment::default();
        (segment.text, segment.words) =
            (phrase.text.clone(), phrase.words.iter().map(word).collect());
        (segment.start, segment.end) =
            (segment.words[0].start, segment.words[phrase.words.len() - 1].end);
        segment.language = Some(heard.language.map_or("english", |(_, name)| name).to_owned());
        let (decoding, tokens) = (&mut segment.decoding, &phrase.tokens);
        decoding.tokens = tokens.iter().map(|&(token, _)| token as u32).collect();
        let total: f32 = tokens.iter().map(|(_, probability)| probability.ln()).sum();
        decoding.mean_logprob = total / tokens.len() as f32;
        (decoding.no_speech_probability, decoding.temperature) =
            (Some(heard.no_speech), heard.temperature);
        segment
    }

    fn record(&mut self, mut segment: Segment, vocabulary: &Vocabulary) -> Result<Segment> {
        let Some(limit) = self.max_tokens.filter(|&most| segment.decoding.tokens.len() >= most)
        else {
            self.transcript.push(segment.clone());
            return Ok(segment);
        };
        let tokens: Vec<_> =
            segment.decoding.tokens[..limit].iter().map(|&token| token as usize).collect();
        segment.text = vocabulary.decode(&tokens).trim().to_owned();
        let reason = format!("the segment that starts at {:.1?} reached max_tokens", segment.start);
        self.transcript.push(segment);
        Err(Error::truncated(reason, std::mem::take(&mut self.transcript.text)))
    }
}
