//! Finds the stretches of a clip that stand out from its background.

use std::ops::Range;

use super::loudness::{DIGITAL_SILENCE, power, quantiles};

/// A frame of 50 ms spans several periods of any voice.
pub const FRAMES_PER_SECOND: usize = 20;
/// 5 dB. Frames of steady noise stay within this of the quieter ones.
const NOISE_SWING: f64 = 3.2;
/// 30 dB. What is this far below the loud parts is a breath or an echo.
const FAINTEST: f64 = 1e-3;
/// 15 dB. What is this close to the loud parts is never background.
const CLEARLY_HEARD: f64 = 0.03;

/// The stretches that are louder than the background, in samples and in order.
///
/// Steady sound has none, however loud it is.
pub fn audible(samples: &[f32], sample_rate: u32) -> Vec<Range<usize>> {
    let frame = frame_length(sample_rate);
    let powers: Vec<f64> = samples.chunks_exact(frame).map(power).collect();
    runs(&powers).into_iter().map(|run| run.start * frame..run.end * frame).collect()
}

pub fn frame_length(sample_rate: u32) -> usize {
    (sample_rate as usize / FRAMES_PER_SECOND).max(2)
}

/// Like [`audible`], in frames, from the power of each.
pub fn runs(powers: &[f64]) -> Vec<Range<usize>> {
    let Some([floor, loudest]) = quantiles(powers, [0.05, 1.0]) else { return Vec::new() };
    let least = (floor * NOISE_SWING).max(DIGITAL_SILENCE);
    let above: Vec<f64> = powers.iter().copied().filter(|&power| power > least).collect();
    // Not the loudest frame, or a slammed door would hide the speech around it.
    let [loud] = quantiles(&above, [0.75]).unwrap_or([loudest]);
    let threshold =
        (floor * NOISE_SWING * NOISE_SWING).clamp(loud * FAINTEST, loud * CLEARLY_HEARD).max(least);

    let (mut runs, mut start) = (Vec::new(), 0);
    for run in powers.chunk_by(|a, b| (*a > threshold) == (*b > threshold)) {
        runs.extend((run[0] > threshold).then_some(start..start + run.len()));
        start += run.len();
    }
    runs
}
