//! Mixes channels to mono without losing what any of them holds.
//!
//! A plain mean cancels channels of opposite phase, and buries one microphone among unused inputs.
//! So a channel that mirrors the lead is inverted, and the sum is divided by the channels in use.

/// How long the comparison of phases remembers.
const MEMORY_SECONDS: f64 = 0.2;
/// The correlation that changes a polarity. Unrelated channels stay well below it.
const MIRRORED: f64 = 0.7;
/// A channel is in use once its energy is within 30 dB of the loudest.
const IN_USE: f64 = 1e-3;
/// A change of gain is spread over this many frames, so that it does not click.
const RAMP_FRAMES: usize = 32;

#[derive(Default)]
pub struct Downmix {
    channels: Vec<Channel>,
    lead: usize,
}

#[derive(Clone, Default)]
struct Channel {
    total_energy: f64,
    recent_energy: f64,
    recent_product_with_lead: f64,
    is_inverted: bool,
    gain: Option<f32>,
}

impl Downmix {
    /// Mixes one block. There is at least one plane, and all have the same length.
    pub fn mix(&mut self, planes: &[Vec<f32>], sample_rate: u32) -> Vec<f32> {
        let frames = planes[0].len();
        if planes.len() == 1 || frames == 0 {
            return planes[0].clone();
        }
        if self.channels.len() != planes.len() {
            *self = Self { channels: vec![Channel::default(); planes.len()], lead: 0 };
        }
        let decay = (-(frames as f64) / f64::from(sample_rate) / MEMORY_SECONDS).exp();
        self.measure(planes, decay);
        self.align_phases(planes, decay);

        let loudest = self.channels.iter().map(|channel| channel.total_energy).fold(0.0, f64::max);
        let in_use =
            self.channels.iter().filter(|channel| channel.total_energy >= loudest * IN_USE).count();
        let mut mono = vec![0.0; frames];
        for (channel, plane) in self.channels.iter_mut().zip(planes) {
            let gain = if channel.is_inverted { -1.0 } else { 1.0 } / in_use as f32;
            let previous = channel.gain.replace(gain).unwrap_or(gain);
            for (frame, (sum, sample)) in mono.iter_mut().zip(plane).enumerate() {
                let ramp_left = RAMP_FRAMES.saturating_sub(frame) as f32 / RAMP_FRAMES as f32;
                *sum += sample * (gain + (previous - gain) * ramp_left);
            }
        }
        mono
    }

    /// Updates the energies. The lead passes to another channel only if that is clearly louder.
    fn measure(&mut self, planes: &[Vec<f32>], decay: f64) {
        for (channel, plane) in self.channels.iter_mut().zip(planes) {
            let energy = dot(plane, plane);
            channel.total_energy += energy;
            channel.recent_energy = channel.recent_energy * decay + energy;
        }
        for index in 0..planes.len() {
            if self.channels[index].recent_energy > 4.0 * self.channels[self.lead].recent_energy {
                self.lead = index;
                self.channels.iter_mut().for_each(|channel| channel.recent_product_with_lead = 0.0);
            }
        }
    }

    fn align_phases(&mut self, planes: &[Vec<f32>], decay: f64) {
        let lead = self.channels[self.lead].clone();
        for (channel, plane) in self.channels.iter_mut().zip(planes) {
            let product = channel.recent_product_with_lead * decay + dot(plane, &planes[self.lead]);
            channel.recent_product_with_lead = product;
            if product.abs() > MIRRORED * (channel.recent_energy * lead.recent_energy).sqrt() {
                channel.is_inverted = lead.is_inverted != (product < 0.0);
            }
        }
    }
}

fn dot(left: &[f32], right: &[f32]) -> f64 {
    left.iter().zip(right).map(|(&left, &right)| f64::from(left) * f64::from(right)).sum()
}
