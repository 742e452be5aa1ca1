//! Removes the speakers' sound from the microphone's.
//!
//! `delay` finds the echo, and WebRTC's AEC3 removes it. That is given the two streams already lined
//! up, so it does not matter in what pieces or order they arrive. Without an echo it is not used.

mod delay;
mod remover;

use delay::DelayEstimator;
use lariat_core::{AudioSource, Result};
use remover::{BLOCK, Remover};

use super::resample::Resampler;

/// AEC3's thresholds are for the values of 16-bit samples.
const FULL_SCALE: f32 = 32_768.0;
/// The microphone's samples wait this long at most for those that were played. It is 64 ms.
const MOST_WAITING: usize = 1_024;

/// An acoustic echo canceller, for echoes of up to 0.8 s.
pub struct EchoCanceller {
    microphone: Resampler,
    speakers: Resampler,
    waiting: Vec<f32>,
    delay: DelayEstimator,
    remover: Option<Remover>,
    /// AEC3's output is one block late, and so the sound that bypasses it has to be.
    last_block: [f32; BLOCK],
}

impl EchoCanceller {
    /// The rate of the samples that it gives.
    pub const RATE: u32 = 16_000;

    /// For mono samples at these rates.
    pub fn new(microphone_rate: u32, speakers_rate: u32) -> Result<Self> {
        let resampler = |rate| {
            AudioSource::check_sample_rate(rate).and_then(|()| Resampler::new(rate, Self::RATE))
        };
        Ok(Self {
            microphone: resampler(microphone_rate)?,
            speakers: resampler(speakers_rate)?,
            waiting: Vec::new(),
            delay: DelayEstimator::new(),
            remover: None,
            last_block: [0.0; BLOCK],
        })
    }

    /// Takes what has just gone to the speakers, silence included.
    pub fn note_played(&mut self, samples: &[f32]) -> Result<()> {
        let mut played = Vec::new();
        self.speakers.push(&scaled(samples), &mut played)?;
        self.delay.played.push(&played);
        Ok(())
    }

    /// Takes the microphone's next samples, and returns as many as are ready without their echo.
    pub fn clean(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        self.microphone.push(&scaled(samples), &mut self.waiting)?;
        let mut cleaned = Vec::new();
        while let Some(&block) = self.waiting[cleaned.len()..].first_chunk() {
            let needed =
                self.remover.as_ref().map(|it| it.source_of(self.delay.heard.end + BLOCK as isize));
            let is_early = needed.is_some_and(|needed| needed > self.delay.played.end);
            if is_early && self.waiting.len() - cleaned.len() < MOST_WAITING {
                break;
            }
            cleaned.extend(self.clean_block(block).map(|sample| sample / FULL_SCALE));
        }
        self.waiting.drain(..cleaned.len());
        Ok(cleaned)
    }

    fn clean_block(&mut self, block: [f32; BLOCK]) -> [f32; BLOCK] {
        let (place, raw) = (self.delay.heard.end, std::mem::replace(&mut self.last_block, block));
        self.delay.heard.push(&block);
        let has_jumped = self.delay.update();
        let Some(offset) = self.delay.offset() else {
            self.remover = None;
            return raw;
        };
        // A filter for another delay adds to the echo, while a new one mutes what it is unsure of.
        self.remover.take_if(|it| has_jumped || it.offset.abs_diff(offset) > BLOCK);
        let remover = self.remover.get_or_insert_with(|| Remover::new(offset));
        let source = remover.source_of(place);
        let played = std::array::from_fn(|index| self.delay.played.at(source + index as isize));
        let left = remover.remove(&played, &block, &raw);
        if self.delay.played.has_sound() { left } else { raw }
    }
}

fn scaled(samples: &[f32]) -> Vec<f32> {
    samples.iter().map(|sample| sample.clamp(-1.0, 1.0) * FULL_SCALE).collect()
}
