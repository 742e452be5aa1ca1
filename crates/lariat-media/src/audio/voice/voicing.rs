//! Tells a vowel from a cough, which Silero takes for speech nine times in ten.
//!
//! The loud part of a word repeats at its pitch. The loud part of a cough is a burst of air, though
//! its end may be voiced. So the measure is periodicity, averaged by energy.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

/// The samples are halved to 8 kHz. These are 10 ms of them, 8 ms, and pitches of 64 to 470 Hz.
const WINDOW: usize = 80;
const HOP: usize = 64;
const LAGS: RangeInclusive<usize> = 17..=125;
/// The hops in the average. They span a cough, which then does not hide the words after it.
const REMEMBERED: usize = 96;
/// Chosen on recordings of coughs and of spoken digits.
const VOICED: f32 = 0.84;
/// Silero carries on past a sound's end, so it would take a blip for a word. A word has this many
/// hops within 30 dB of its loudest.
const SHORTEST: usize = 14;
const FAINT: f32 = 1e-3;
/// The hops of steady noise stay within this of its quiet ones.
const NOISE_SWING: f32 = 3.0;

#[derive(Default)]
pub struct Voicing {
    /// The states of three one-pole filters, which keep about 100 to 1,800 Hz. The hiss of an "s"
    /// lies above that.
    filters: [f32; 3],
    signal: Vec<f32>,
    /// The periodicity and the energy of each hop, the newest last.
    hops: VecDeque<(f32, f32)>,
}

impl Voicing {
    /// Takes an even number of samples at 16 kHz.
    pub fn push(&mut self, samples: &[f32]) {
        let [first, second, rumble] = &mut self.filters;
        let mut filter = |sample: f32| {
            *first += 0.6 * (sample - *first);
            *second += 0.6 * (*first - *second);
            *rumble += 0.04 * (*second - *rumble);
            *second - *rumble
        };
        self.signal.extend(samples.as_chunks().0.iter().map(|&[a, b]| filter(a) + filter(b)));
        while let Some(span) = self.signal.get(..LAGS.end() + WINDOW) {
            self.hops.push_back(measure(span));
            self.signal.drain(..HOP);
        }
        self.hops.drain(..self.hops.len().saturating_sub(REMEMBERED));
    }

    /// Whether the recent sound is voiced.
    pub fn is_voiced(&self) -> bool {
        let noise = self.noise();
        let (mut periodic, mut all) = (0.0, 0.0);
        for (periodicity, energy) in &self.hops {
            let weight = (energy - noise).max(0.0);
            (periodic, all) = (periodic + periodicity * weight, all + weight);
        }
        periodic > VOICED * all
    }

    /// Whether the recent sound is too short for a word.
    pub fn is_blip(&self) -> bool {
        let energies = || self.hops.iter().map(|&(_, energy)| energy);
        let faint = self.noise().max(energies().fold(0.0, f32::max) * FAINT);
        energies().filter(|&energy| energy > faint).count() < SHORTEST
    }

    /// The room's noise fills most of the hops, and would outweigh the start of a word.
    fn noise(&self) -> f32 {
        let mut energies: Vec<_> = self.hops.iter().map(|&(_, energy)| energy).collect();
        energies.sort_unstable_by(f32::total_cmp);
        energies.get(energies.len() / 4).map_or(0.0, |quiet| quiet * NOISE_SWING)
    }
}

/// The highest peak of the normalised correlation of the last window with those before it.
fn measure(span: &[f32]) -> (f32, f32) {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    let window_at = |lag: usize| &span[LAGS.end() - lag..][..WINDOW];
    let (last, energy) = (window_at(0), dot(window_at(0), window_at(0)));
    let correlation = |lag| {
        let earlier = window_at(lag);
        dot(last, earlier) / (energy * dot(earlier, earlier)).sqrt().max(f32::MIN_POSITIVE)
    };
    let curve: Vec<f32> = LAGS.map(correlation).collect();
    let peaks = curve.windows(3).filter(|it| it[1] >= it[0].max(it[2])).map(|it| it[1]);
    (peaks.fold(0.0, f32::max), energy)
}
