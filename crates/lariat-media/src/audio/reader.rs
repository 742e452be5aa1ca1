//! Reads any audio source as mono samples at one rate.

use std::time::Duration;
use std::vec;

use lariat_core::{AudioSource, CancelToken, Pcm, Result};

use super::decoder::{Decoder, MAX_AMPLITUDE};
use super::input::Input;
use super::limits::{MAX_DURATION, check_duration};
use super::refusal::{contain_panic, invalid, zero_samples};
use super::resample::Resampler;

/// One `read` stops at either of these, which bounds its work.
const SAMPLES_PER_READ: usize = 8192;
const PACKETS_PER_READ: usize = 32;

/// Decodes, mixes to mono and resamples, piece by piece, so memory does not grow with duration.
///
/// Every failure is `InvalidInput` on the field `audio`.
pub struct AudioReader {
    /// `None` after the end, and the error after a failure.
    source: Result<Option<Source>>,
    resampler: Option<Resampler>,
    sample_rate: u32,
    duration: Option<Duration>,
    samples_read: u64,
}

enum Source {
    Encoded(Box<Decoder>),
    Raw { samples: vec::IntoIter<f32>, sample_rate: u32 },
}

impl AudioReader {
    /// Reads the header. Samples will come at `sample_rate`.
    pub fn open(source: AudioSource, sample_rate: u32) -> Result<Self> {
        AudioSource::check_sample_rate(sample_rate)?;
        source.validate()?;
        let (source, seconds) = Source::open(source)?;
        check_duration(seconds.unwrap_or(0.0), MAX_DURATION)?;
        let duration = seconds.map(Duration::from_secs_f64);
        Ok(Self {
            source: Ok(Some(source)),
            resampler: None,
            sample_rate,
            duration,
            samples_read: 0,
        })
    }

    /// The length, if the container declares one.
    pub fn duration(&self) -> Option<Duration> {
        self.duration
    }

    /// The next samples, or `None` at the end. After a failure, every call gives that error.
    ///
    /// A call does a few milliseconds of work, so that the caller can poll for a cancel.
    /// It may therefore return no samples before the end, as when it passes over video.
    pub fn read(&mut self) -> Result<Option<Vec<f32>>> {
        contain_panic(|| self.advance()).inspect_err(|error| self.source = Err(error.clone()))
    }

    /// All remaining samples. Audio longer than `longest` is refused, not cut.
    pub fn read_to_end(mut self, longest: Duration, cancel: &CancelToken) -> Result<Vec<f32>> {
        // The samples decide, since a declared length may count padding or a longer video track.
        let mut all = Vec::new();
        loop {
            cancel.check()?;
            let Some(samples) = self.read()? else { return Ok(all) };
            all.extend(samples);
            check_duration(all.len() as f64 / f64::from(self.sample_rate), longest)?;
        }
    }

    fn advance(&mut self) -> Result<Option<Vec<f32>>> {
        let mut output = Vec::new();
        let mut decoded = 0;
        for _ in 0..PACKETS_PER_READ {
            let source = self.source.as_mut().map_err(|error| error.clone())?;
            let Some(block) = source.as_mut().map_or(Ok(None), Source::next_block)? else {
                return self.finish(output);
            };
            self.resample(&block, &mut output)?;
            decoded += block.samples.len();
            if decoded >= SAMPLES_PER_READ {
                break;
            }
        }
        self.samples_read += output.len() as u64;
        check_duration(self.samples_read as f64 / f64::from(self.sample_rate), MAX_DURATION)?;
        Ok(Some(output))
    }

    fn resample(&mut self, block: &Pcm, output: &mut Vec<f32>) -> Result<()> {
        if block.samples.is_empty() {
            return Ok(());
        }
        // The streams of a chained Ogg file may differ in rate.
        if let Some(old) = self.resampler.take_if(|old| old.input_rate() != block.sample_rate) {
            old.finish(output)?;
        }
        let resampler = match &mut self.resampler {
            Some(resampler) => resampler,
            empty => empty.insert(Resampler::new(block.sample_rate, self.sample_rate)?),
        };
        resampler.push(&block.samples, output)
    }

    fn finish(&mut self, mut output: Vec<f32>) -> Result<Option<Vec<f32>>> {
        self.source = Ok(None);
        if let Some(resampler) = self.resampler.take() {
            resampler.finish(&mut output)?;
        }
        self.samples_read += output.len() as u64;
        if self.samples_read == 0 {
            return Err(zero_samples());
        }
        Ok((!output.is_empty()).then_some(output))
    }
}

impl Source {
    /// Also returns the declared length in seconds.
    fn open(source: AudioSource) -> Result<(Self, Option<f64>)> {
        let input = match source {
            AudioSource::File(path) => Input::from_file(&path)?,
            AudioSource::Bytes(bytes) => Input::from_bytes(bytes),
            AudioSource::Pcm(pcm) => {
                let seconds = pcm.duration().as_secs_f64();
                let raw =
                    Self::Raw { samples: pcm.samples.into_iter(), sample_rate: pcm.sample_rate };
                return Ok((raw, Some(seconds)));
            }
            other => return Err(invalid(format!("{other:?} cannot be read"))),
        };
        let decoder = contain_panic(|| Decoder::open(input))?;
        let seconds = decoder.declared_seconds();
        Ok((Self::Encoded(Box::new(decoder)), seconds))
    }

    fn next_block(&mut self) -> Result<Option<Pcm>> {
        match self {
            Self::Encoded(decoder) => decoder.next_block(),
            Self::Raw { samples, .. } if samples.len() == 0 => Ok(None),
            Self::Raw { samples, sample_rate } => {
                let block = samples
                    .take(SAMPLES_PER_READ)
                    .map(|sample| sample.clamp(-MAX_AMPLITUDE, MAX_AMPLITUDE));
                Ok(Some(Pcm::new(block.collect(), *sample_rate)))
            }
        }
    }
}
