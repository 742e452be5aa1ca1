//! Finds out whether the microphone hears the speakers, and how much later.
//!
//! AEC3 has a delay estimator, but it needs half a second. That is too slow in two ways. With
//! headphones it never finds an echo, and mutes the person for seconds while it looks. And when a
//! device's buffer shifts, it lets enough through to interrupt the reply. This one needs 50 ms.

use std::collections::VecDeque;
use std::ops::Range;

use realfft::RealFftPlanner;
use realfft::num_complex::Complex;

/// 128 ms of the microphone are looked for in the last second that was played.
const HEARD: usize = 2_048;
const PLAYED: usize = 16_384;
/// The samples between two searches.
const HOP: usize = 256;
/// The bins from 150 Hz to 4 kHz, where small speakers and speech both have power.
const BAND: Range<usize> = 154..4_096;
/// The lags around a peak that it is compared with.
const NEIGHBOURS: usize = 1_024;
/// How many standard deviations a peak has to stand out by, and one that replaces a proven one.
const CLEAR_PEAK: f32 = 8.0;
const SURE_PEAK: f32 = 10.0;
/// Chance gives a clear peak now and then, so one counts for only this many searches.
const DOUBT: usize = 6;
/// Only an echo gives this many at one delay, since they span two different stretches of sound.
const PROOF: usize = 16;
/// Two devices' clocks drift apart, so a peak this close to the last is the same echo.
const DRIFT: usize = 4;

/// The last samples of a stream, and how many it has had in all.
pub struct Window {
    samples: VecDeque<f32>,
    pub end: isize,
}

pub struct DelayEstimator {
    pub heard: Window,
    pub played: Window,
    searched: isize,
    /// What to add to a sample's place among those heard, to get that of the one that it echoes.
    offset: Option<isize>,
    /// The clear peaks at that offset.
    peaks: usize,
    searches_since_peak: usize,
    planner: RealFftPlanner<f32>,
}

impl Window {
    fn new(length: usize) -> Self {
        Self { samples: vec![0.0; length].into(), end: 0 }
    }

    pub fn push(&mut self, samples: &[f32]) {
        self.samples.extend(samples);
        self.samples.drain(..samples.len());
        self.end += samples.len() as isize;
    }

    /// The sample at this place in the stream, or silence if that is outside the window.
    pub fn at(&self, place: isize) -> f32 {
        let index = usize::try_from(place - self.start()).ok();
        index.and_then(|index| self.samples.get(index)).copied().unwrap_or(0.0)
    }

    /// Samples are in the steps of 16-bit audio.
    pub fn has_sound(&self) -> bool {
        self.samples.iter().rev().any(|sample| sample.abs() >= 1.0)
    }

    fn start(&self) -> isize {
        self.end - self.samples.len() as isize
    }
}

impl DelayEstimator {
    pub fn new() -> Self {
        Self {
            heard: Window::new(HEARD),
            played: Window::new(PLAYED),
            searched: 0,
            offset: None,
            peaks: 0,
            searches_since_peak: 0,
            planner: RealFftPlanner::new(),
        }
    }

    /// The offset of the echo, if there is one or may be.
    pub fn offset(&self) -> Option<isize> {
        self.offset.filter(|_| self.peaks >= PROOF || self.searches_since_peak < DOUBT)
    }

    /// Searches again if enough has been heard. True if the echo has jumped to another offset.
    pub fn update(&mut self) -> bool {
        if self.heard.end < self.searched + HOP as isize {
            return false;
        }
        (self.searched, self.searches_since_peak) = (self.heard.end, self.searches_since_peak + 1);
        let is_possible = self.played.has_sound() && self.heard.has_sound();
        let Some(curve) = is_possible.then(|| self.correlation()).flatten() else { return false };
        let (at, height) = highest(&curve);
        let first = self.played.start() - self.heard.start();
        let (found, known) = (first + at as isize, self.offset);
        let has_jumped = known.is_none_or(|known| known.abs_diff(found) > DRIFT);
        // A reflection can outdo the direct sound for a moment, but that is then still there.
        let is_known_gone = || {
            let height = known.and_then(|known| curve.get(usize::try_from(known - first).ok()?));
            // After a sound has ended only its reflections are left, which says nothing of the direct path.
            let is_tail = known.is_some_and(|known| {
                found < known && self.played_energy(known) < self.played_energy(found) / 2.0
            });
            !is_tail && height.is_none_or(|height| height.abs() < curve[at].abs() / 3.0)
        };
        let is_doubtful =
            has_jumped && self.peaks >= PROOF && !(height > SURE_PEAK && is_known_gone());
        if height < CLEAR_PEAK || is_doubtful {
            return false;
        }
        // Once there has been an echo, the next is believed at once.
        self.peaks = if has_jumped && self.peaks < PROOF { 1 } else { self.peaks + 1 };
        (self.offset, self.searches_since_peak) = (Some(found), 0);
        has_jumped
    }

    /// The energy of what was played, of which the latest sound is the echo if that is at `offset`.
    fn played_energy(&self, offset: isize) -> f32 {
        let places = self.heard.start()..self.heard.end;
        places.map(|place| self.played.at(place + offset).powi(2)).sum()
    }

    /// The cross-correlation with phase transform (GCC-PHAT). Without the transform, any two vowels
    /// of one pitch would correlate.
    fn correlation(&mut self) -> Option<Vec<f32>> {
        let forward = self.planner.plan_fft_forward(PLAYED);
        let spectrum = |Window { samples, .. }: &Window| {
            // The cut ends would otherwise correlate with each other.
            let fade = |at: usize| (at.min(samples.len() - 1 - at) as f32 / HOP as f32).min(1.0);
            let mut signal: Vec<_> =
                samples.iter().enumerate().map(|(at, it)| it * fade(at)).collect();
            signal.resize(PLAYED, 0.0);
            let mut bins = forward.make_output_vec();
            forward.process(&mut signal, &mut bins).ok().map(|()| bins)
        };
        let (heard, played) = (spectrum(&self.heard)?, spectrum(&self.played)?);
        let mut bins = vec![Complex::ZERO; played.len()];
        for index in BAND {
            let product = played[index] * heard[index].conj();
            bins[index] = product / product.norm_sqr().sqrt().max(f32::MIN_POSITIVE);
        }
        let mut curve = vec![0.0; PLAYED];
        self.planner.plan_fft_inverse(PLAYED).process(&mut bins, &mut curve).ok().map(|()| curve)
    }
}

/// Where the highest peak is, and its height in standard deviations.
fn highest(curve: &[f32]) -> (usize, f32) {
    let by_height = |a: &(usize, &f32), b: &(usize, &f32)| a.1.abs().total_cmp(&b.1.abs());
    let (at, peak) = curve.iter().enumerate().max_by(by_height).unwrap_or((0, &0.0));
    // Short sounds correlate at few lags, so only the peak's neighbours tell what chance gives.
    let around = (0..NEIGHBOURS).map(|step| curve[(PLAYED + at + step - NEIGHBOURS / 2) % PLAYED]);
    let variance = around.map(|value| value * value).sum::<f32>() / NEIGHBOURS as f32;
    (at, peak.abs() / variance.sqrt().max(f32::MIN_POSITIVE))
}
