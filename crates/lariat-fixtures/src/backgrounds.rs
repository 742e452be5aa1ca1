//! Music and noise at 16 kHz, to put before speech or under it.

use std::f32::consts::TAU;

const RATE: usize = 16_000;

/// Major chords that change every 2 s, with a click on each of two beats a second.
pub fn music(seconds: usize) -> Vec<f32> {
    let click = noise(1);
    let sample = |at: usize| {
        let root = [220.0, 174.6, 261.6, 196.0][at / (2 * RATE) % 4];
        let since_beat = at % (RATE / 2);
        let time = since_beat as f32 / RATE as f32;
        let note = |ratio: f32| [1.0, 2.0, 3.0].map(|n| (TAU * root * ratio * n * time).sin() / n);
        let chord: f32 = [1.0, 1.26, 1.5].into_iter().flat_map(note).sum();
        0.08 * chord * (-2.0 * time).exp()
            + if since_beat < 160 { 4.0 * click[since_beat] } else { 0.0 }
    };
    (0..seconds * RATE).map(sample).collect()
}

/// Hiss with more bass than treble, as a fan makes. It is the same each time.
pub fn noise(seconds: usize) -> Vec<f32> {
    let (mut random, mut rumble) = (fastrand::Rng::with_seed(1), 0.0);
    let sample = |_| {
        let white = random.f32() * 0.2 - 0.1;
        rumble = 0.95 * rumble + 0.3 * white;
        white + rumble
    };
    (0..seconds * RATE).map(sample).collect()
}

/// `speech` with `background` under it, repeated as needed and this many decibels quieter.
pub fn mixed(speech: &[f32], background: &[f32], decibels: f32) -> Vec<f32> {
    let level = |samples: &[f32]| {
        let energy: f64 = samples.iter().map(|&sample| f64::from(sample * sample)).sum();
        (energy / samples.len() as f64).sqrt() as f32
    };
    let gain = level(speech) / level(background) / 10_f32.powf(decibels / 20.0);
    let sums = speech.iter().zip(background.iter().cycle()).map(|(one, other)| one + gain * other);
    // Room for the peaks of both.
    sums.map(|sum| sum / 2.0).collect()
}
