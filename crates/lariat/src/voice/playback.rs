//! The samples of a reply that the speakers have yet to pull.

use std::collections::VecDeque;

use parking_lot::Mutex;

/// A waveform that is cut clicks, so this many samples fade out. It is 5 ms at 24 kHz.
const FADE: usize = 120;

#[derive(Default)]
pub struct Playback(Mutex<VecDeque<f32>>);

impl Playback {
    pub fn add(&self, samples: &[f32]) {
        self.0.lock().extend(samples);
    }

    /// Returns how many are speech. The rest are silence.
    pub fn pull(&self, samples: &mut [f32]) -> usize {
        let mut queued = self.0.lock();
        let speech = queued.len().min(samples.len());
        samples.fill_with(|| queued.pop_front().unwrap_or(0.0));
        speech
    }

    pub fn queued(&self) -> usize {
        self.0.lock().len()
    }

    /// Drops all but a fade, and returns how many were queued.
    pub fn stop(&self) -> usize {
        let mut queued = self.0.lock();
        let count = queued.len();
        queued.truncate(FADE);
        let gains = (0..queued.len()).rev().map(|left| left as f32 / FADE as f32);
        queued.iter_mut().zip(gains).for_each(|(sample, gain)| *sample *= gain);
        count
    }
}
