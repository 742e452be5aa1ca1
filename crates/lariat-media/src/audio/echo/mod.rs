//! Removes the speakers' sound from the microphone's.

mod presence;

use lariat_core::{AudioSource, Result};
use presence::Presence;
use sonora_aec3::block::Block;
use sonora_aec3::block_processor::BlockProcessor;
use sonora_aec3::config::EchoCanceller3Config;

use crate::audio::resample::Resampler;

const BLOCK: usize = 64;
/// AEC3's thresholds are for the values of 16-bit samples.
const FULL_SCALE: f32 = 32_768.0;

/// An echo has died away this many blocks after its sound was played, which is 0.9 s.
const ECHO_BLOCKS: usize = 225;
/// What AEC3 leaves of an echo is faint, but voice detection raises faint sound. So what is left
/// counts only with this share of the microphone's recent power, which is -20 dB.
const LEAST_SHARE: f32 = 0.01;
/// What the remembered power keeps of itself each block. That is a fall of 45 dB a second.
const POWER_DECAY: f32 = 0.96;
/// Once sound has counted, so does all of the next 0.2 s, which keeps a word's consonants.
const HOLD_BLOCKS: usize = 50;

/// WebRTC's AEC3, which is bypassed while there can be no echo.
pub struct EchoCanceller {
    processor: Box<BlockProcessor>,
    microphone: Blocks,
    speakers: Blocks,
    /// Present until an echo has been proven.
    presence: Option<Presence>,
    /// For how many more blocks the microphone may hear what was played.
    echo_left: usize,
    /// AEC3's output is one block late, and so the bypass has to be.
    delayed: [f32; BLOCK],
    recent_power: f32,
    hold_left: usize,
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
        Ok(Self {
            processor: untrained(),
            microphone: Blocks::new(microphone_rate)?,
            speakers: Blocks::new(speakers_rate)?,
            presence: Some(Presence::new()),
            echo_left: 0,
            delayed: [0.0; BLOCK],
            recent_power: 0.0,
            hold_left: 0,
        })
    }

    /// Takes what has just gone to the speakers, silence included.
    pub fn note_played(&mut self, samples: &[f32]) -> Result<()> {
        for block in self.speakers.push(samples)? {
            self.processor.buffer_render(&block);
            self.presence.iter_mut().for_each(|presence| presence.note_played(block.view(0, 0)));
            if power(block.view(0, 0)) >= 1.0 {
                self.echo_left = ECHO_BLOCKS;
            }
        }
        Ok(())
    }

    /// Takes the microphone's next samples, and returns as many as are ready without their echo.
    pub fn clean(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        let mut cleaned = Vec::new();
        for mut block in self.microphone.push(samples)? {
            let raw = self.delayed;
            self.delayed.copy_from_slice(block.view(0, 0));
            self.presence.iter_mut().for_each(|presence| presence.note_heard(&self.delayed));
            self.presence.take_if(|presence| presence.is_proven());
            let has_echo = self.presence.as_ref().is_none_or(Presence::is_suspected);
            self.processor.process_capture(false, false, None, &mut block);
            let is_near = self.is_near(&raw, block.view(0, 0));
            // A reply on headphones teaches AEC3 that there is no echo, and they may come out.
            if self.echo_left == 1 && self.presence.is_some() {
                self.processor = untrained();
            }
            self.echo_left = self.echo_left.saturating_sub(1);
            let chosen = match (has_echo && self.echo_left > 0, is_near) {
                (false, _) => &raw,
                (true, true) => block.view(0, 0),
                (true, false) => &[0.0; BLOCK],
            };
            cleaned.extend(chosen.iter().map(|sample| sample / FULL_SCALE));
        }
        Ok(cleaned)
    }

    /// Whether what AEC3 has `left` of a block is the person's sound.
    fn is_near(&mut self, raw: &[f32], left: &[f32]) -> bool {
        self.recent_power = power(raw).max(self.recent_power * POWER_DECAY);
        let counts = power(left) > self.recent_power * LEAST_SHARE;
        self.hold_left = if counts { HOLD_BLOCKS } else { self.hold_left.saturating_sub(1) };
        self.hold_left > 0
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

fn power(block: &[f32]) -> f32 {
    block.iter().map(|sample| sample * sample).sum::<f32>() / BLOCK as f32
}

fn untrained() -> Box<BlockProcessor> {
    let (config, rate) = (EchoCanceller3Config::default(), EchoCanceller::RATE as usize);
    Box::new(BlockProcessor::new(&config, rate, 1, 1))
}
