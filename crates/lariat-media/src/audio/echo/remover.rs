//! WebRTC's AEC3 for an echo at one offset, and a gate for what that leaves of it.

use sonora_aec3::block::Block;
use sonora_aec3::block_processor::BlockProcessor;
use sonora_aec3::config::EchoCanceller3Config;

use super::EchoCanceller;

/// AEC3 works on 4 ms at a time.
pub const BLOCK: usize = 64;
/// It gets each played block this many blocks before its echo, which leaves room for drift.
const LEAD_BLOCKS: usize = 3;
/// What it leaves is faint, but voice detection raises faint sound. So that counts only with this
/// share of the microphone's recent peak, which is -20 dB.
const LEAST_SHARE: f32 = 0.01;
/// Once sound has counted, a tenth of that share does for 0.2 s, which keeps a word's consonants.
const HOLD_BLOCKS: usize = 50;
/// What that peak keeps of itself each block. It falls 11 dB a second, and so outlasts a pause.
const PEAK_DECAY: f32 = 0.99;
/// What a level keeps of itself each block. That is a fall of 45 dB a second.
const LEVEL_DECAY: f32 = 0.96;
/// AEC3 trusts its filter after 0.4 s, when it may have heard only one vowel. So for the first 2 s
/// of echo, sound also has to be this many times as strong as the echo has been.
const LEARNING_BLOCKS: usize = 500;
const ABOVE_ECHO: f32 = 2.0;
/// Quieter samples, which are about -50 dBFS, teach it nothing.
const AUDIBLE: f32 = 1e4;

pub struct Remover {
    processor: Box<BlockProcessor>,
    pub offset: isize,
    heard_peak: f32,
    /// The power of the last moments, at the microphone and at the speakers.
    heard_level: f32,
    played_level: f32,
    /// The sums of those while the gate was shut, whose ratio is the strength of the echo.
    sums: (f32, f32),
    learnt_blocks: usize,
    hold_left: usize,
}

impl Remover {
    pub fn new(offset: isize) -> Self {
        let mut config = EchoCanceller3Config::default();
        config.delay.default_delay = LEAD_BLOCKS;
        Self {
            processor: Box::new(BlockProcessor::new(&config, EchoCanceller::RATE as usize, 1, 1)),
            offset,
            heard_peak: 0.0,
            heard_level: 0.0,
            played_level: 0.0,
            sums: (0.0, 0.0),
            learnt_blocks: 0,
            hold_left: 0,
        }
    }

    /// The place of the played sample that goes with the one heard at `place`.
    pub fn source_of(&self, place: isize) -> isize {
        place + self.offset + (LEAD_BLOCKS * BLOCK) as isize
    }

    /// Returns the person's share of the block before `heard`, which was `raw`.
    pub fn remove(
        &mut self,
        played: &[f32; BLOCK],
        heard: &[f32; BLOCK],
        raw: &[f32; BLOCK],
    ) -> [f32; BLOCK] {
        let (mut block, mut left) = (Block::new(1, 1), [0.0; BLOCK]);
        block.view_mut(0, 0).copy_from_slice(played);
        self.processor.buffer_render(&block);
        block.view_mut(0, 0).copy_from_slice(heard);
        self.processor.process_capture(false, false, None, &mut block);
        if self.is_open(power(played), power(raw), power(block.view(0, 0))) {
            left.copy_from_slice(block.view(0, 0));
        }
        left
    }

    fn is_open(&mut self, played: f32, raw: f32, left: f32) -> bool {
        self.heard_peak = raw.max(self.heard_peak * PEAK_DECAY);
        self.heard_level = raw.max(self.heard_level * LEVEL_DECAY);
        self.played_level = played.max(self.played_level * LEVEL_DECAY);
        self.learnt_blocks += usize::from(played > AUDIBLE);
        let share = left / self.heard_peak.max(1.0);
        let is_above_echo = self.learnt_blocks > LEARNING_BLOCKS
            || raw * self.sums.1 > ABOVE_ECHO * self.sums.0 * self.played_level;
        let counts = share > LEAST_SHARE && is_above_echo;
        self.hold_left = if counts { HOLD_BLOCKS } else { self.hold_left.saturating_sub(1) };
        if self.hold_left == 0 && self.learnt_blocks <= LEARNING_BLOCKS && played > AUDIBLE {
            self.sums = (self.sums.0 + self.heard_level, self.sums.1 + self.played_level);
        }
        self.hold_left > 0 && share > LEAST_SHARE / 10.0
    }
}

fn power(block: &[f32]) -> f32 {
    block.iter().map(|sample| sample * sample).sum::<f32>() / BLOCK as f32
}
