//! Finds pauses and silence from the power of short frames.

/// -100 dBFS, below the smallest step of 16-bit audio.
pub const DIGITAL_SILENCE: f64 = 1e-10;
/// -60 dBFS. Louder noise is left for the recogniser to judge.
const LOUDEST_NOISE_FLOOR: f64 = 1e-6;
/// 2 dB. Speech swings by far more, even when it is no louder than the noise.
const STEADY_SWING: f64 = 1.6;

/// The middle of the best pause, as an index below `samples.len()`, or 0 if there is no frame.
///
/// Where there is no real pause, the quietest moment serves as one.
pub fn best_pause(samples: &[f32], sample_rate: u32) -> usize {
    let hop = (sample_rate as usize / 100).max(1);
    // Frames of 40 ms span several periods of any voice, so the gaps between pulses do not count.
    let frame = 4 * hop;
    let powers: Vec<f64> = samples
        .windows(frame)
        .step_by(hop)
        .map(|frame| power(frame).max(DIGITAL_SILENCE))
        .collect();
    let Some([floor, loud]) = quantiles(&powers, [0.0, 0.9]) else { return 0 };
    // A pause is near the floor: 3 dB above it in noise, and up to 15 dB where speech stands clear.
    let threshold = (loud / 300.0).min(floor * 30.0).max(floor * 2.0);

    let (mut start, mut best_middle, mut best_score) = (0, 0, 0.0);
    for run in powers.chunk_by(|a, b| (*a <= threshold) == (*b <= threshold)) {
        // Each frame adds its depth, so both length and quietness count.
        let score: f64 = run.iter().map(|power| (loud.max(threshold) / power).ln()).sum();
        if run[0] <= threshold && score >= best_score {
            (best_middle, best_score) = (start + run.len() / 2, score);
        }
        start += run.len();
    }
    best_middle * hop + frame / 2
}

/// Whether this is digital silence, or noise too low and too steady to hold speech.
pub fn is_silent(samples: &[f32], sample_rate: u32) -> bool {
    /// Half a second. A vowel can be steady for less.
    const FRAMES_TO_PROVE_STEADY: usize = 5;
    let frame = (sample_rate as usize / 10).max(2);
    let last = &samples[samples.len().saturating_sub(frame)..];
    let powers: Vec<f64> = samples.chunks_exact(frame).chain([last]).map(power).collect();
    let all_below = |limit| powers.iter().all(|&power| power <= limit);
    let is_steady = |[floor]: [f64; 1]| all_below(LOUDEST_NOISE_FLOOR.min(floor * STEADY_SWING));
    all_below(DIGITAL_SILENCE)
        || (powers.len() > FRAMES_TO_PROVE_STEADY
            && quantiles(&powers, [0.1]).is_some_and(is_steady))
}

/// The variance, so that a microphone's constant offset does not count as sound.
pub fn power(frame: &[f32]) -> f64 {
    let values = || frame.iter().copied().map(f64::from);
    let mean = values().sum::<f64>() / frame.len() as f64;
    values().map(|value| (value - mean).powi(2)).sum::<f64>() / frame.len() as f64
}

pub fn quantiles<const N: usize>(values: &[f64], fractions: [f64; N]) -> Option<[f64; N]> {
    let last = values.len().checked_sub(1)?;
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    Some(fractions.map(|fraction| sorted[(last as f64 * fraction) as usize]))
}
