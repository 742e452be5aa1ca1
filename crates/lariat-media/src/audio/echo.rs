//! Removes the speakers' sound from the microphone's.

use lariat_core::{AudioSource, Result};
use sonora_aec3::block::Block;
use sonora_aec3::block_processor::BlockProcessor;
use sonora_aec3::config::EchoCanceller3Config;

use super::resample::Resampler;

const BLOCK: usize = 64;
/// AEC3's thresholds are for the values of 16-bit samples.
const FULL_SCALE: f32 = 32_768.0;

/// WebRTC's AEC3.
pub struct EchoCanceller {
    processor: Box<BlockProcessor>,
    microphone: Blocks,
    speakers: Blocks,
}

struct Blocks {
    resampler: Resampler,
    pending: Vec<f32>,
}

impl EchoCanceller {
    /// The rate of the samples that it gives.
    pub const RATE: u32 = 16_000;

    /// For mono samples at these rates.
    pub fn new(microphone_rate: u32, speakers_rate: u32) -> Result<Self> {
        let config = EchoCanceller3Config::default();
        Ok(Self {
            processor: Box::new(BlockProcessor::new(&config, Self::RATE as usize, 1, 1)),
            microphone: Blocks::new(microphone_rate)?,
            speakers: Blocks::new(speakers_rate)?,
        })
    }

    /// Takes what has just gone to the speakers, silence included.
    pub fn note_played(&mut self, samples: &[f32]) -> Result<()> {
        self.speakers.push(samples)?.iter().for_each(|block| self.processor.buffer_render(block));
        Ok(())
    }

    /// Takes the microphone's next samples, and returns as many as are ready without their echo.
    pub fn clean(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        let mut cleaned = Vec::new();
        for mut block in self.microphone.push(samples)? {
            self.processor.process_capture(false, false, None, &mut block);
            cleaned.extend(block.view(0, 0).iter().map(|sample| sample / FULL_SCALE));
        }
        Ok(cleaned)
    }
}

impl Blocks {
    fn new(sample_rate: u32) -> Result<Self> {
        AudioSource::check_sample_rate(sample_rate)?;
        let resampler = Resampler::new(sample_rate, EchoCanceller::RATE)?;
        Ok(Self { resampler, pending: Vec::new() })
    }

    fn push(&mut self, samples: &[f32]) -> Result<Vec<Block>> {
        let scaled: Vec<_> = samples.iter().map(|it| it.clamp(-1.0, 1.0) * FULL_SCALE).collect();
        self.resampler.push(&scaled, &mut self.pending)?;
        let to_block = |samples: &[f32]| {
            let mut block = Block::new(1, 1);
            block.view_mut(0, 0).copy_from_slice(samples);
            block
        };
        let blocks: Vec<_> = self.pending.chunks_exact(BLOCK).map(to_block).collect();
        self.pending.drain(..blocks.len() * BLOCK);
        Ok(blocks)
    }
}
