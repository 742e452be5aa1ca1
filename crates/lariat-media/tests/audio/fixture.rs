//! The sample files, and ways to build and compare audio.

use std::path::{Path, PathBuf};
use std::time::Duration;

use lariat_core::{AudioSource, CancelToken, Error, Result};
use lariat_media::AudioReader;

pub const RATE: u32 = 16_000;
pub const SECOND: usize = RATE as usize;

pub fn path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

pub fn bytes(name: &str) -> Vec<u8> {
    std::fs::read(path(name)).unwrap()
}

/// The names of all the audio files, in a fixed order.
pub fn names() -> Vec<String> {
    let entries = std::fs::read_dir(path("")).unwrap();
    let mut names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.retain(|name| name != "make.sh" && !name.starts_with('.'));
    names.sort();
    assert!(names.len() > 25, "fixtures are missing");
    names
}

/// The sentence, read without the code under test.
pub fn reference() -> Vec<f32> {
    let file = bytes("reference.wav");
    file[44..]
        .as_chunks()
        .0
        .iter()
        .map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0)
        .collect()
}

pub fn decode(source: impl Into<AudioSource>) -> Result<Vec<f32>> {
    AudioReader::open(source.into(), RATE)?.read_to_end(Duration::MAX, &CancelToken::default())
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T>, cause: &str) {
    match result.err() {
        Some(Error::InvalidInput { field, reason, .. })
            if field == "audio" && reason.contains(cause) => {}
        other => panic!("expected a refusal with {cause:?}, got {other:?}"),
    }
}

pub fn energy(samples: &[f32]) -> f32 {
    samples.iter().map(|sample| sample * sample).sum()
}

/// At zero lag.
pub fn correlation(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>() / (energy(a) * energy(b)).sqrt()
}

pub fn scaled(samples: &[f32], gain: f32) -> Vec<f32> {
    samples.iter().map(|sample| sample * gain).collect()
}

/// A WAV file with a plain header.
pub fn wav(format: u16, bits: u16, channels: u16, rate: u32, data: &[u8]) -> Vec<u8> {
    let mut file = bytes("reference.wav")[..44].to_vec();
    file[4..8].copy_from_slice(&(data.len() as u32 + 36).to_le_bytes());
    file[20..22].copy_from_slice(&format.to_le_bytes());
    file[22..24].copy_from_slice(&channels.to_le_bytes());
    file[24..28].copy_from_slice(&rate.to_le_bytes());
    file[32..34].copy_from_slice(&(channels * bits.div_ceil(8)).to_le_bytes());
    file[34..36].copy_from_slice(&bits.to_le_bytes());
    file[40..44].copy_from_slice(&(data.len() as u32).to_le_bytes());
    file.extend(data);
    file
}

pub fn float_wav(planes: &[Vec<f32>]) -> Vec<u8> {
    let frames =
        (0..planes[0].len()).flat_map(|frame| planes.iter().map(move |plane| plane[frame]));
    wav(3, 32, planes.len() as u16, RATE, &frames.flat_map(f32::to_le_bytes).collect::<Vec<_>>())
}
