//! Audio as plain data.

use std::fmt;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// Uncompressed mono audio.
///
/// ```
/// # use lariat_core as lariat;
/// let silence = lariat::Pcm::new(vec![0.0; 8_000], 16_000);
/// assert_eq!(silence.duration().as_millis(), 500);
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Pcm {
    /// The waveform, with full scale at -1 and 1.
    #[serde(with = "packed_samples")]
    #[schemars(with = "Vec<f32>")]
    pub samples: Vec<f32>,
    /// Samples per second.
    pub sample_rate: u32,
}

impl Pcm {
    /// Wraps mono samples.
    pub fn new(samples: Vec<f32>, sample_rate: u32) -> Self {
        Self { samples, sample_rate }
    }

    /// How long it plays. Zero if the sample rate is zero.
    pub fn duration(&self) -> Duration {
        Duration::from_secs(self.samples.len() as u64)
            .checked_div(self.sample_rate)
            .unwrap_or_default()
    }
}

impl fmt::Debug for Pcm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Pcm({} samples at {} Hz)", self.samples.len(), self.sample_rate)
    }
}

/// Where audio comes from. A string or a path converts into a file. The format is told from the content.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum AudioSource {
    /// An audio file, which is read bit by bit.
    File(PathBuf),
    /// The content of an audio file.
    Bytes(
        #[serde(with = "serde_bytes")]
        #[schemars(with = "Vec<u8>")]
        Vec<u8>,
    ),
    /// Samples that are already decoded.
    Pcm(Pcm),
}

impl AudioSource {
    /// The most bytes of audio that may be passed in memory. A file may be larger.
    pub const MAX_BYTES: usize = 1 << 30;
    /// The sample rates that are accepted, in Hz.
    pub const SAMPLE_RATES: RangeInclusive<u32> = 1_000..=768_000;

    /// Makes the checks that need no decoding and no I/O.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::File(path) if path.as_os_str().is_empty() => refuse("the path is empty"),
            Self::File(_) => Ok(()),
            Self::Bytes(bytes) if bytes.is_empty() => refuse("it is empty"),
            Self::Bytes(bytes) => check_size(bytes.len()),
            Self::Pcm(pcm) if pcm.samples.is_empty() => refuse("it has zero samples"),
            Self::Pcm(pcm) => {
                Self::check_sample_rate(pcm.sample_rate)?;
                check_size(size_of_val(pcm.samples.as_slice()))?;
                match pcm.samples.iter().position(|sample| !sample.is_finite()) {
                    Some(index) => refuse(format!("sample {index} is not a finite number")),
                    None => Ok(()),
                }
            }
        }
    }

    #[doc(hidden)]
    pub fn check_sample_rate(rate: u32) -> Result<()> {
        if Self::SAMPLE_RATES.contains(&rate) {
            return Ok(());
        }
        let (lowest, highest) = Self::SAMPLE_RATES.into_inner();
        refuse(format!("the sample rate is {rate} Hz; it must be from {lowest} to {highest}"))
    }
}

fn check_size(bytes: usize) -> Result<()> {
    let limit = AudioSource::MAX_BYTES;
    if bytes > limit {
        return refuse(format!("it has {bytes} bytes, above the limit of {limit}; pass a file"));
    }
    Ok(())
}

fn refuse(reason: impl ToString) -> Result<()> {
    Err(Error::invalid("audio", reason))
}

impl fmt::Debug for AudioSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "File({path:?})"),
            Self::Bytes(bytes) => write!(f, "Bytes({} bytes)", bytes.len()),
            Self::Pcm(pcm) => pcm.fmt(f),
        }
    }
}

/// Samples as one little-endian byte string in a binary format, which is smaller and quicker than
/// a list of numbers.
mod packed_samples {
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(samples: &[f32], to: S) -> Result<S::Ok, S::Error> {
        if to.is_human_readable() {
            return to.collect_seq(samples);
        }
        let packed: Vec<[u8; 4]> = samples.iter().map(|sample| sample.to_le_bytes()).collect();
        to.serialize_bytes(packed.as_flattened())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<f32>, D::Error> {
        if from.is_human_readable() {
            return Vec::deserialize(from);
        }
        let bytes: Vec<u8> = serde_bytes::deserialize(from)?;
        match bytes.as_chunks() {
            (packed, []) => Ok(packed.iter().copied().map(f32::from_le_bytes).collect()),
            _ => Err(Error::invalid_length(bytes.len(), &"four bytes a sample")),
        }
    }
}
