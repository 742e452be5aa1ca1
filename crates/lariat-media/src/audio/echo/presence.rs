//! Finds out whether the microphone hears the speakers at all.
//!
//! Until AEC3 has learnt the room it assumes a loud echo, and with headphones it has nothing to
//! learn from. It then mutes the person for seconds. So its output is used only once the two
//! signals have been seen to correlate.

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
/// How many standard deviations the peak has to stand out by.
const CLEAR_PEAK: f32 = 8.0;
/// Chance gives such a peak now and then, which counts for only so many searches.
const DOUBT: usize = 6;
/// Only an echo gives this many at one delay, since they span two different stretches of sound.
const PROOF: usize = 16;

pub struct Presence {
    heard: VecDeque<f32>,
    played: VecDeque<f32>,
    unsearched: usize,
    /// How many more samples have been played than heard.
    lead: isize,
    /// The delay of the latest clear peaks, and how many there were.
    peaks: (isize, usize),
    searches_since_peak: usize,
    planner: RealFftPlanner<f32>,
}

impl Presence {
    pub fn new() -> Self {
        let (heard, played) = (vec![0.0; HEARD].into(), vec![0.0; PLAYED].into());
        Self {
            heard,
            played,
            unsearched: 0,
            lead: 0,
            peaks: (0, 0),
            searches_since_peak: DOUBT,
            planner: RealFftPlanner::new(),
        }
    }

    pub fn note_played(&mut self, samples: &[f32]) {
        slide(&mut self.played, samples);
        self.lead += samples.len() as isize;
    }

    pub fn note_heard(&mut self, samples: &[f32]) {
        slide(&mut self.heard, samples);
        self.lead -= samples.len() as isize;
        self.unsearched += samples.len();
        if self.unsearched < HOP {
            return;
        }
        (self.unsearched, self.searches_since_peak) = (0, self.searches_since_peak + 1);
        let has_sound = |samples: &VecDeque<f32>| samples.iter().any(|sample| sample.abs() >= 1.0);
        let is_possible = has_sound(&self.played) && has_sound(&self.heard);
        if let Some(at) = is_possible.then(|| self.clear_peak()).flatten() {
            let (delay, (last, count)) = (at as isize + self.lead, self.peaks);
            // Two devices' clocks drift apart, and a reflection can outdo the direct sound.
            let count = if delay.abs_diff(last) < HOP / 8 { count + 1 } else { 1 };
            (self.peaks, self.searches_since_peak) = ((delay, count), 0);
        }
    }

    /// Whether the latest sound may be an echo.
    pub fn is_suspected(&self) -> bool {
        self.searches_since_peak < DOUBT
    }

    pub fn is_proven(&self) -> bool {
        self.peaks.1 >= PROOF
    }

    /// Where the cross-correlation with phase transform (GCC-PHAT) has a peak that stands out.
    /// Without the transform, any two vowels of one pitch would correlate.
    fn clear_peak(&mut self) -> Option<usize> {
        let forward = self.planner.plan_fft_forward(PLAYED);
        let spectrum = |samples: &VecDeque<f32>| {
            // The cut ends would otherwise correlate with each other.
            let fade = |at: usize| (at.min(samples.len() - 1 - at) as f32 / HOP as f32).min(1.0);
            let mut signal: Vec<_> =
                samples.iter().enumerate().map(|(at, it)| it * fade(at)).collect();
            signal.resize(PLAYED, 0.0);
            let mut bins = forward.make_output_vec();
            forward.process(&mut signal, &mut bins).ok().map(|()| bins)
        };
        let (heard, mut bins) = (spectrum(&self.heard)?, spectrum(&self.played)?);
        for (index, (bin, heard)) in bins.iter_mut().zip(heard).enumerate() {
            let product = *bin * heard.conj();
            let is_used = BAND.contains(&index) && product.norm_sqr() > 0.0;
            *bin = if is_used { product / product.norm() } else { Complex::ZERO };
        }
        let mut correlation = vec![0.0; PLAYED];
        self.planner.plan_fft_inverse(PLAYED).process(&mut bins, &mut correlation).ok()?;
        let at =
            (0..PLAYED).max_by(|&a, &b| correlation[a].abs().total_cmp(&correlation[b].abs()))?;
        // Short sounds correlate at few lags, so only the peak's neighbours tell what chance gives.
        let around =
            (0..NEIGHBOURS).map(|step| correlation[(PLAYED + at + step - NEIGHBOURS / 2) % PLAYED]);
        let variance = around.map(|value| value * value).sum::<f32>() / NEIGHBOURS as f32;
        (correlation[at].abs() > CLEAR_PEAK * variance.sqrt()).then_some(at)
    }
}

fn slide(window: &mut VecDeque<f32>, samples: &[f32]) {
    window.extend(samples);
    window.drain(..samples.len());
}
