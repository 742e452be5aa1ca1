//! Keeps the speech of a stream, and packs it into the windows that a recogniser takes.

use std::collections::VecDeque;
use std::time::Duration;

use lariat_core::{Result, VoiceActivity, VoiceDetectorOptions};

use super::voice::samples_in;
use super::{Excerpt, VoiceDetector};

/// Below the detector's default, since a recogniser can pass over noise but cannot get back a word.
const THRESHOLD: f32 = 0.35;
/// Short enough for a single word, and for the pause between two speakers.
const SHORTEST_CHANGE: Duration = Duration::from_millis(90);
/// What is kept on each side of speech.
const MARGIN: Duration = Duration::from_millis(400);
/// A pause up to this long is kept whole, with any faint word that the detector missed in it.
const KEPT_PAUSE: Duration = Duration::from_secs(2);
/// Recognisers invent words for a fraction of a second of audio, so no cut leaves less than this.
const SHORTEST_REST: Duration = Duration::from_secs(2);
/// The samples are taken in blocks of this length, so that the result does not depend on pushes.
const BLOCK: usize = 512;

/// How stretches of speech may share a window.
#[derive(Clone, Copy, PartialEq)]
pub enum Packing {
    /// Whatever lay between them is left out. The recogniser must time its words.
    Joined,
    /// A window is one unbroken part of the recording.
    Unbroken,
}

pub struct VoiceFilter {
    detector: Option<VoiceDetector>,
    sample_rate: u32,
    longest: usize,
    packing: Packing,
    /// Short of a block.
    unjudged: Vec<f32>,
    /// The latest samples that are not in `kept`. They end at `position`.
    recent: VecDeque<f32>,
    position: usize,
    /// Samples before this are wanted. It has no end while speech goes on.
    keep_until: usize,
    kept: Excerpt,
}

impl VoiceFilter {
    pub fn new(sample_rate: u32, longest: Duration, packing: Packing) -> Result<Self> {
        let options = VoiceDetectorOptions::new().threshold(THRESHOLD);
        let options = options.min_speech(SHORTEST_CHANGE).min_silence(SHORTEST_CHANGE);
        Ok(Self {
            detector: Some(VoiceDetector::new(sample_rate, &options)?),
            sample_rate,
            longest: samples_in(longest, sample_rate),
            packing,
            unjudged: Vec::new(),
            recent: VecDeque::new(),
            position: 0,
            keep_until: 0,
            kept: Excerpt::default(),
        })
    }

    pub fn push(&mut self, samples: &[f32]) -> Result<()> {
        let mut unjudged = std::mem::take(&mut self.unjudged);
        unjudged.extend(samples);
        let (blocks, rest) = unjudged.as_chunks::<BLOCK>();
        self.unjudged = rest.to_vec();
        blocks.iter().try_for_each(|block| self.judge(block))
    }

    pub fn finish(&mut self) -> Result<()> {
        let rest = std::mem::take(&mut self.unjudged);
        self.judge(&rest)?;
        self.detector
            .take()
            .and_then(VoiceDetector::finish)
            .into_iter()
            .for_each(|end| self.note(end));
        Ok(())
    }

    pub fn put_back(&mut self, rest: Excerpt) {
        let later = std::mem::replace(&mut self.kept, rest);
        if !later.samples.is_empty() {
            self.kept.append(later);
        }
    }

    /// Whether the samples that are waiting follow `window`, with nothing left out.
    pub fn continues(&self, window: &Excerpt) -> bool {
        self.backlog() > 0 && self.kept.origin(0) == window.origin(window.samples.len())
    }

    /// The samples that are waiting for a window.
    pub fn backlog(&self) -> usize {
        self.kept.samples.len()
    }

    /// The next window with speech, once enough of what follows it is known.
    pub fn next_window(&mut self) -> Option<Excerpt> {
        loop {
            let (all, rest) = (self.backlog(), self.samples(SHORTEST_REST).min(self.longest / 4));
            let usable = if self.packing == Packing::Joined { all } else { self.kept.next_join(0) };
            let is_closed = usable < all || self.detector.is_none();
            if all == 0 || (!is_closed && all < self.longest + rest) {
                return None;
            }
            let length = if usable <= self.longest {
                usable
            } else {
                let latest = self.longest.min(usable - rest);
                self.kept.best_cut(self.longest.div_ceil(2)..latest, self.sample_rate)
            };
            let window = self.kept.slice(0..length);
            self.kept = self.kept.slice(length..all);
            if !window.speech.is_empty() {
                return Some(window);
            }
        }
    }

    fn judge(&mut self, block: &[f32]) -> Result<()> {
        let changes = self.detector.as_mut().map(|detector| detector.push(block)).transpose()?;
        self.recent.extend(block);
        self.position += block.len();
        self.keep_wanted();
        changes.into_iter().flatten().for_each(|change| self.note(change));
        // Twice the pause leaves room for the time that the detector takes to be sure.
        let surplus = self.recent.len().saturating_sub(2 * self.samples(KEPT_PAUSE));
        self.recent.drain(..surplus);
        Ok(())
    }

    fn note(&mut self, change: VoiceActivity) {
        let (margin, oldest) = (self.samples(MARGIN), self.position - self.recent.len());
        match change {
            VoiceActivity::Started(time) => {
                let (start, length) = (self.samples(time), self.backlog());
                let pause = (start + margin).saturating_sub(self.keep_until);
                let follows = length > 0 && self.kept.origin(length) == oldest;
                if !follows || pause > self.samples(KEPT_PAUSE) {
                    let from = start.saturating_sub(margin).max(oldest);
                    self.recent.drain(..from - oldest);
                    self.kept.parts.push((length, from));
                }
                self.keep_until = usize::MAX;
                self.kept.samples.extend(self.recent.drain(..));
                self.kept.speech.push(self.index_of(start)..self.backlog());
            }
            VoiceActivity::Stopped(time) => {
                self.keep_until = self.samples(time) + margin;
                let end = self.index_of(self.samples(time));
                if let Some(speech) = self.kept.speech.pop().filter(|speech| speech.start < end) {
                    self.kept.speech.push(speech.start..end);
                }
            }
            _ => {}
        }
    }

    fn keep_wanted(&mut self) {
        let oldest = self.position - self.recent.len();
        let wanted = self.keep_until.min(self.position).saturating_sub(oldest);
        self.kept.samples.extend(self.recent.drain(..wanted));
        if let Some(speech) = self.kept.speech.last_mut().filter(|_| self.keep_until == usize::MAX)
        {
            speech.end = self.kept.samples.len();
        }
    }

    /// Where a recent sample of the recording is in `kept`, which ends at `position`.
    fn index_of(&self, sample: usize) -> usize {
        self.backlog().saturating_sub(self.position.saturating_sub(sample))
    }

    fn samples(&self, time: Duration) -> usize {
        samples_in(time, self.sample_rate)
    }
}
