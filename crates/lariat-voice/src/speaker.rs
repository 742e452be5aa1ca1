//! Speaks a text a passage at a time, and streams each passage in chunks.

use std::collections::VecDeque;
use std::time::Duration;

use lariat_core::passages::passage_end;
use lariat_core::{
    CancelToken, Error, Event, Job, Output, Pcm, Prepared, Progress, Result, SequentialModel,
    Speak, Speech, SpokenWord, Stage, Step, StepContext, undeclared,
};
use lariat_media::Resampler;
use lariat_phonemes::{Language, Notation, Word};

use crate::family::{Encoded, Manner, Synthesizer};
use crate::graph::Watch;

/// Every voice is given at this rate, which is the one that OpenAI's clients expect.
const SAMPLE_RATE: u32 = 24_000;
/// Numbers make a passage's phonemes outgrow its text. Time and memory grow with the square of these.
const MOST_PHONEMES: usize = 250;
/// Each chunk is decoded with some frames around it, so only the first ones are short.
const FIRST_CHUNK: Duration = Duration::from_millis(350);
const LONGEST_CHUNK: Duration = Duration::from_secs(3);
/// Silence is added until there is this much after the last word of a clause, and of a sentence.
const CLAUSE_PAUSE: Duration = Duration::from_millis(150);
const SENTENCE_PAUSE: Duration = Duration::from_millis(350);

pub struct Speaker {
    pub model: Box<dyn Synthesizer>,
    pub notation: Notation,
}

pub struct Utterance {
    text: String,
    /// Where the text starts, if it is part of a longer one.
    offset: Option<usize>,
    /// The bytes of the text that have been turned into phonemes.
    read: usize,
    /// The words of those bytes that the model has not had yet.
    waiting: VecDeque<Word>,
    manner: Manner,
    seed: u64,
    run: Option<Run>,
    streamed: bool,
    samples: u64,
    speech: Speech,
}

/// The words that are being turned into audio.
struct Run {
    encoded: Encoded,
    /// Those that have not started yet.
    words: VecDeque<SpokenWord>,
    resampler: Resampler,
    /// Samples of silence to add at the end.
    pause: usize,
}

impl SequentialModel for Speaker {
    type Request = Utterance;

    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Prepared<Utterance>> {
        let Job::Speak(Speak { text, options, streamed, offset }) = job else {
            return Err(undeclared(job));
        };
        let voice = self.model.voice(options)?;
        match voice.language {
            Language::English { .. } if offset.unwrap_or(0) == 0 => refuse_other_scripts(text)?,
            // Text that is yet to be written must not be the first to find espeak-ng missing.
            Language::Espeak(_) if text.is_empty() => voice.language.prepare(cancel)?,
            _ => {}
        }
        let seed = options.sampling.seed.unwrap_or_else(|| fastrand::u64(..));
        let mut speech = Speech::default();
        speech.audio.sample_rate = SAMPLE_RATE;
        Ok(Prepared::Queued(Utterance {
            text: if offset.is_some() { text } else { text.trim_end() }.to_owned(),
            offset: *offset,
            read: 0,
            waiting: VecDeque::new(),
            manner: Manner {
                voice,
                speed: options.speed.unwrap_or(1.0),
                random: fastrand::Rng::with_seed(seed),
            },
            seed,
            run: None,
            streamed: *streamed,
            samples: 0,
            speech,
        }))
    }

    /// A request holds all of its own state, so another can have any next step.
    fn step(&mut self, utterance: &mut Utterance, step: &StepContext) -> Result<Step> {
        let watch = Watch { cancel: step.cancel, alive: step.alive };
        if let Some(run) = utterance.run.take() {
            utterance.run = self.decode_chunk(run, utterance, step, &watch)?;
        } else if !utterance.waiting.is_empty() {
            let frames = utterance.speech.frames as u64;
            (step.emit)(Event::Progress(Progress::new(Stage::Vocode, "", frames, None)));
            utterance.run = Some(self.encode(utterance, &watch)?);
        } else if utterance.read < utterance.text.len() {
            let (done, total) = (utterance.read as u64, utterance.text.len() as u64);
            (step.emit)(Event::Progress(Progress::new(Stage::Speak, "", done, Some(total))));
            self.read_passage(utterance, step.cancel)?;
        } else if utterance.samples == 0 && utterance.offset.is_none() {
            return Err(Speak::nothing_to_pronounce());
        } else {
            utterance.speech.duration = time_of(utterance.samples, SAMPLE_RATE);
            return Ok(Step::Done(Output::Speech(std::mem::take(&mut utterance.speech))));
        }
        Ok(Step::Between)
    }
}

impl Speaker {
    fn read_passage(&self, utterance: &mut Utterance, cancel: &CancelToken) -> Result<()> {
        let (start, rest) = (utterance.read, &utterance.text[utterance.read..]);
        let length = if utterance.offset.is_some() { None } else { passage_end(rest, start == 0) };
        let passage = &rest[..length.unwrap_or(rest.len())];
        for word in utterance.manner.voice.language.pronounce(passage, self.notation, cancel)? {
            let bytes = start + word.bytes.start..start + word.bytes.end;
            utterance.waiting.extend(within_limit(Word { bytes, ..word }));
        }
        utterance.read += passage.len();
        Ok(())
    }

    fn encode(&self, utterance: &mut Utterance, watch: &Watch) -> Result<Run> {
        let words: Vec<_> = utterance.waiting.drain(..first_run(&utterance.waiting)).collect();
        // The noise follows the words, so it is the same however the text was spaced or pushed.
        let mix = |seed: u64, byte: u8| fastrand::Rng::with_seed(seed ^ u64::from(byte)).u64(..);
        utterance
            .manner
            .random
            .seed(words.iter().flat_map(|word| word.phonemes.bytes()).fold(utterance.seed, mix));
        let encoded = self.model.encode(&words, &mut utterance.manner, watch)?;
        let (rate, began) = (self.model.sample_rate(), time_of(utterance.samples, SAMPLE_RATE));
        let Encoded { frames, samples_a_frame, .. } = &encoded;
        let time = |frame: usize| {
            let heard = frame.min(frames.end).saturating_sub(frames.start);
            time_of((heard * samples_a_frame) as u64, rate)
        };
        let offset = utterance.offset.unwrap_or(0);
        let spoken = words
            .iter()
            .zip(&encoded.words)
            .filter(|(word, _)| !word.bytes.is_empty())
            .map(|(word, frames)| {
                let mut spoken = SpokenWord::default();
                spoken.text = utterance.text[word.bytes.clone()].into();
                spoken.bytes = offset + word.bytes.start..offset + word.bytes.end;
                (spoken.start, spoken.end) = (began + time(frames.start), began + time(frames.end));
                spoken
            });
        let wanted = match words.last().and_then(|word| word.pause) {
            Some('.' | '!' | '?') => SENTENCE_PAUSE,
            Some(_) => CLAUSE_PAUSE,
            None => Duration::ZERO,
        };
        let after_words = time(frames.end) - time(encoded.words.last().map_or(0, |word| word.end));
        let pause = wanted.div_f32(utterance.manner.speed).saturating_sub(after_words);
        let (words, resampler) = (spoken.collect(), Resampler::new(rate, SAMPLE_RATE)?);
        Ok(Run { encoded, words, resampler, pause: samples_in(pause, SAMPLE_RATE) })
    }

    /// Gives the run back, unless that was its last chunk.
    fn decode_chunk(
        &self,
        mut run: Run,
        utterance: &mut Utterance,
        step: &StepContext,
        watch: &Watch,
    ) -> Result<Option<Run>> {
        let Encoded { signal, frames, samples_a_frame, .. } = &mut run.encoded;
        let length =
            (2 * time_of(utterance.samples, SAMPLE_RATE)).clamp(FIRST_CHUNK, LONGEST_CHUNK);
        let count = samples_in(length, self.model.sample_rate()).div_ceil(*samples_a_frame);
        let chunk = frames.start..frames.end.min(frames.start + count);
        let decoded = self.model.decode(signal, chunk.clone(), &utterance.manner.voice, watch)?;
        if !decoded.iter().all(|sample| sample.is_finite()) {
            return Err(Error::inference(
                "the model made samples that are not finite, so its weights may be damaged",
            ));
        }
        (frames.start, utterance.speech.frames) =
            (chunk.end, utterance.speech.frames + chunk.len());
        let mut samples = Vec::new();
        run.resampler.push(&decoded, &mut samples)?;
        if chunk.end < frames.end {
            let end = time_of(utterance.samples + samples.len() as u64, SAMPLE_RATE);
            let started = run.words.partition_point(|word| word.start < end);
            utterance.deliver(run.words.drain(..started).collect(), samples, step);
            return Ok(Some(run));
        }
        run.resampler.finish(&mut samples)?;
        samples.resize(samples.len() + run.pause, 0.0);
        utterance.deliver(run.words.into(), samples, step);
        Ok(None)
    }
}

impl Utterance {
    fn deliver(&mut self, words: Vec<SpokenWord>, samples: Vec<f32>, step: &StepContext) {
        self.samples += samples.len() as u64;
        if !words.is_empty() {
            (step.emit)(Event::Words(words));
        }
        if !self.streamed {
            self.speech.audio.samples.extend(samples);
        } else if !samples.is_empty() {
            (step.emit)(Event::Audio(Pcm::new(samples, SAMPLE_RATE)));
        }
    }
}

/// Cuts a word that is too long for one run, such as an address. Only its first part has its bytes.
fn within_limit(word: Word) -> Vec<Word> {
    let (mut parts, mut rest) = (Vec::new(), word.phonemes.as_str());
    while let Some((limit, _)) = rest.char_indices().nth(MOST_PHONEMES) {
        let (part, later) =
            rest.split_at(rest[..limit].rfind(' ').filter(|&at| at > 0).unwrap_or(limit));
        parts.push(Word { phonemes: part.into(), ..Word::default() });
        rest = later.trim_start();
    }
    parts.push(Word { phonemes: rest.into(), pause: word.pause, ..Word::default() });
    parts[0].bytes = word.bytes;
    parts
}

/// How many words go in one run: all that fit, or if some do not, those up to a pause.
fn first_run(words: &VecDeque<Word>) -> usize {
    let totals = words.iter().scan(0, |total, word| {
        *total += word.phonemes.chars().count() + 1;
        Some(*total)
    });
    let fit = totals.take_while(|&total| total <= MOST_PHONEMES).count().max(1);
    let paused = (fit / 3 + 1..=fit).rfind(|&count| words[count - 1].pause.is_some());
    paused.filter(|_| fit < words.len()).unwrap_or(fit)
}

/// A foreign name is read in English letters, but a whole text read so would be nonsense.
fn refuse_other_scripts(text: &str) -> Result<()> {
    let mut letters = text.chars().filter(|letter| letter.is_alphabetic());
    if !letters.clone().any(|letter| letter.is_ascii()) && letters.nth(3).is_some() {
        let advice = "choose a voice of its language, and install espeak-ng";
        return Err(Error::invalid(
            "text",
            format!("it is not in English letters, and this voice speaks English; {advice}"),
        ));
    }
    Ok(())
}

fn time_of(samples: u64, rate: u32) -> Duration {
    Duration::from_secs(samples) / rate
}

fn samples_in(time: Duration, rate: u32) -> usize {
    (time * rate).as_secs() as usize
}
