//! Cuts live audio into utterances as soon as each is over.

use std::collections::VecDeque;
use std::ops::Range;

use lariat_core::{Result, VoiceActivity, VoiceDetectorOptions};

use super::activity::{FRAMES_PER_SECOND as SECOND, frame_length, runs};
use super::loudness::{best_pause, is_silent, power};
use super::voice::samples_in;
use super::{VoiceDetector, Window};

/// Below the 30 s that recognisers take. An utterance this long is cut at its quietest moment.
const LONGEST: usize = 28 * SECOND;
/// The background that an utterance keeps on each side.
const MARGIN: usize = SECOND / 2;
/// Less sound than this is a click, not a word.
const SHORTEST_WORD: usize = SECOND * 3 / 20;

/// The pause that ends so much speech. A recogniser does better with more context, so at first
/// only a long pause will do.
fn closing_pause(spoken: usize) -> usize {
    match spoken / SECOND {
        0..6 => SECOND * 3 / 2,
        6..15 => SECOND / 2,
        _ => SECOND / 4,
    }
}

/// Like [`Windower`](super::Windower), but it never waits for audio beyond a pause.
///
/// The windows tile the samples, and do not depend on how those were split into pushes.
pub struct Utterances {
    sample_rate: u32,
    frame: usize,
    pending: VecDeque<f32>,
    start: usize,
    /// Of the frames of `pending` that have been looked at.
    powers: Vec<f64>,
    /// Without it, any sound that stands out from the background counts.
    detector: Option<VoiceDetector>,
    /// The frames that the detector has had, and the stretches of speech among them that
    /// `pending` may hold. Both count from the start of the stream.
    frames_judged: usize,
    speech: Vec<Range<usize>>,
    /// The frames of `pending` whose sound was in the last preview.
    previewed: usize,
    has_had_sound: bool,
    is_finished: bool,
}

impl Utterances {
    /// For mono samples at this rate, in which only speech makes an utterance.
    pub fn of_speech(sample_rate: u32) -> Result<Self> {
        let detector = Some(VoiceDetector::new(sample_rate, &VoiceDetectorOptions::new())?);
        Ok(Self { detector, ..Self::new(sample_rate) })
    }

    /// For mono samples at this rate, in which any sound makes an utterance.
    pub fn new(sample_rate: u32) -> Self {
        Self {
            detector: None,
            frames_judged: 0,
            speech: Vec::new(),
            sample_rate,
            frame: frame_length(sample_rate),
            pending: VecDeque::new(),
            start: 0,
            powers: Vec::new(),
            previewed: 0,
            has_had_sound: false,
            is_finished: false,
        }
    }

    /// Adds samples. Take the windows that are ready after each push to keep memory bounded.
    pub fn push(&mut self, samples: &[f32]) {
        self.pending.extend(samples);
    }

    /// Marks the end of the stream, after which [`next_window`](Self::next_window) yields the rest.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    /// The next utterance that is over, or the background before one, which is marked silent.
    pub fn next_window(&mut self) -> Result<Option<Window>> {
        while let Some(frame) =
            self.pending.make_contiguous().chunks_exact(self.frame).nth(self.powers.len())
        {
            self.powers.push(power(frame));
            // The frames after a cut are looked at again, but the detector must not hear them twice.
            let is_new = self.start / self.frame + self.powers.len() > self.frames_judged;
            if let Some(detector) = self.detector.as_mut().filter(|_| is_new) {
                self.frames_judged += 1;
                detector.push(frame)?.into_iter().for_each(|change| self.note(change));
            }
            if let Some(length) = self.cut() {
                return Ok(Some(self.take(length)));
            }
        }
        Ok((self.is_finished && !self.pending.is_empty()).then(|| self.take(self.pending.len())))
    }

    fn note(&mut self, change: VoiceActivity) {
        let frame_at = |time| samples_in(time, self.sample_rate) / self.frame;
        match (change, self.speech.last_mut()) {
            (VoiceActivity::Started(time), _) => self.speech.push(frame_at(time)..usize::MAX),
            (VoiceActivity::Stopped(time), Some(speech)) => speech.end = frame_at(time),
            _ => {}
        }
    }

    /// The utterance so far, once it has a second more sound than at the last call, or has paused.
    pub fn preview(&mut self) -> Option<Window> {
        let end = self.sound()?.end;
        let has_paused = self.powers.len() - end >= SECOND / 4;
        if end < self.previewed + if has_paused { SHORTEST_WORD } else { SECOND } {
            return None;
        }
        self.previewed = end;
        Some(Window {
            start: self.start,
            samples: self.pending.iter().copied().collect(),
            silent: false,
        })
    }

    /// From the first frame with sound to the last.
    fn sound(&self) -> Option<Range<usize>> {
        let within =
            |frame: usize| frame.saturating_sub(self.start / self.frame).min(self.powers.len());
        let speech = self.speech.iter().map(|speech| within(speech.start)..within(speech.end));
        let runs = match self.detector {
            Some(_) => speech.filter(|speech| !speech.is_empty()).collect(),
            None => runs(&self.powers),
        };
        let is_enough = runs.iter().map(Range::len).sum::<usize>() >= SHORTEST_WORD;
        is_enough.then(|| runs[0].start..runs[runs.len() - 1].end)
    }

    fn cut(&mut self) -> Option<usize> {
        let frames = self.powers.len();
        match self.sound() {
            Some(sound) if sound.start > 2 * MARGIN => {
                self.has_had_sound = true;
                Some((sound.start - MARGIN) * self.frame)
            }
            Some(sound) if frames - sound.end >= closing_pause(sound.len()) => {
                Some((sound.end + MARGIN.min((frames - sound.end) / 2)) * self.frame)
            }
            None if frames >= LONGEST => Some((frames - MARGIN) * self.frame),
            _ if frames >= LONGEST => {
                let half = frames / 2 * self.frame;
                let late = &self.pending.make_contiguous()[half..frames * self.frame];
                Some((half + best_pause(late, self.sample_rate)) / self.frame * self.frame)
            }
            _ => None,
        }
    }

    fn take(&mut self, length: usize) -> Window {
        let samples: Vec<f32> = self.pending.drain(..length).collect();
        self.powers.truncate(length / self.frame);
        let has_sound = self.sound().is_some();
        // Steady noise may be hiding a voice, unless one is known to stand out from it.
        let is_sure = self.has_had_sound || self.detector.is_some();
        let silent = is_silent(&samples, self.sample_rate) || (is_sure && !has_sound);
        self.has_had_sound |= has_sound;
        self.powers.clear();
        self.previewed = 0;
        self.start += length;
        self.speech.retain(|speech| speech.end > self.start / self.frame);
        Window { start: self.start - length, samples, silent }
    }
}
