//! Changes the sample rate of a stream, with no delay and no lost tail.

use std::time::Duration;

use lariat_core::Result;
use rubato::audioadapter_buffers::direct::InterleavedSlice;
use rubato::{Fft, FixedSync, Resampler as _, WindowFunction};

use super::refusal::invalid;

/// The filter is as long as a block. At this length it passes all but the top few percent.
const SHORTEST_BLOCK: usize = 512;

/// Converts mono samples from one rate to another, as they arrive.
pub struct Resampler {
    from: u32,
    to: u32,
    /// Absent when the rates are equal.
    filter: Option<Fft<f32>>,
    pending: Vec<f32>,
    delay_left: usize,
    taken: u64,
    given: u64,
}

impl Resampler {
    /// The rates are in Hz.
    pub fn new(from: u32, to: u32) -> Result<Self> {
        let filter = (from != to).then(|| filter(from as usize, to as usize)).transpose()?;
        let delay_left = filter.as_ref().map_or(0, |filter| filter.output_delay());
        Ok(Self { from, to, filter, pending: Vec::new(), delay_left, taken: 0, given: 0 })
    }

    /// The rate that it takes.
    pub fn input_rate(&self) -> u32 {
        self.from
    }

    /// The length of all that it has been given.
    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.taken) / self.from
    }

    /// Appends to `output` as much as `samples` complete.
    pub fn push(&mut self, samples: &[f32], output: &mut Vec<f32>) -> Result<()> {
        self.taken += samples.len() as u64;
        let Some(filter) = &mut self.filter else {
            self.given = self.taken;
            output.extend(samples);
            return Ok(());
        };
        self.pending.extend(samples);
        let block_len = filter.input_frames_next();
        for block in self.pending.chunks_exact(block_len) {
            let block = InterleavedSlice::new(block, 1, block_len).map_err(invalid)?;
            let resampled = filter.process(&block, None).map_err(invalid)?.take_data();
            let delay = self.delay_left.min(resampled.len());
            self.delay_left -= delay;
            self.given += (resampled.len() - delay) as u64;
            output.extend(&resampled[delay..]);
        }
        self.pending.drain(..self.pending.len() / block_len * block_len);
        Ok(())
    }

    /// Pushes silence through the filter until the last real sample is out.
    pub fn finish(mut self, output: &mut Vec<f32>) -> Result<()> {
        let due = (self.taken * u64::from(self.to)).div_ceil(self.from.into());
        let end = output.len() + (due - self.given) as usize;
        while output.len() < end {
            self.push(&[0.0; SHORTEST_BLOCK], output)?;
        }
        output.truncate(end);
        Ok(())
    }
}

fn filter(from: usize, to: usize) -> Result<Fft<f32>> {
    let common = num_integer::gcd(from, to);
    // The delay is half a block, so only an even block makes it a whole number of samples.
    let periods = SHORTEST_BLOCK.div_ceil(from.min(to) / common).next_multiple_of(2);
    let block = periods * (from / common);
    Fft::new_custom(from, to, block, 1, 1, WindowFunction::BlackmanHarris2, FixedSync::Both)
        .map_err(invalid)
}
