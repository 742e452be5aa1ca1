//! Reads any audio source as mono samples at one rate.

use std::time::Duration;
use std::vec;

use lariat_core::{AudioSource, CancelToken, Pcm, Result};

use super::decoder::{Block, Decoder, MAX_AMPLITUDE};
use super::input::Input;
use super::limits::{MAX_DURATION, check_duration};
use super::refusal::{contain_panic, invalid, zero_samples};
use super::resample::Resampler;
use super::tracks::check_only_track;

/// One `read` stops at either of these, which bounds its work.
const SAMPLES_PER_READ: usize = 8192;
const PACKETS_PER_READ: usize = 32;

/// Decodes, mixes to mono and resamples, piece by piece, so memory does not grow with duration.
///
/// Every failure is `InvalidInput` on the field `audio`, or on `track`.
pub struct AudioReader {
    /// `None` after the end, and the error after a failure.
    source: Result<Option<Source>>,
    resampler: Option<Resampler>,
    sample_rate: u32,
    duration: Option<Duration>,
    samples_read: u64,
    fills_gaps: bool,
    /// The samples of silence that are due, and the block that follows them.
    after_gap: Option<(usize, Pcm)>,
}

enum Source {
    Encoded(Box<Decoder>),
    Raw { samples: vec::IntoIter<f32>, sample_rate: u32 },
}

impl AudioReader {
    /// Reads the header. Samples will come at `sample_rate`, with nothing for a track's gaps.
    pub fn open(source: AudioSource, sample_rate: u32) -> Result<Self> {
        Self::new(source, sample_rate, None, false)
    }

    /// Like [`open`](Self::open), but silence fills the time before a track starts and its gaps, so
    /// that each sample comes when a player would play it. `track` counts from 1.
    pub fn on_clock(source: AudioSource, sample_rate: u32, track: Option<usize>) -> Result<Self> {
        Self::new(source, sample_rate, track, true)
    }

    fn new(
        source: AudioSource,
        sample_rate: u32,
        track: Option<usize>,
        fills_gaps: bool,
    ) -> Result<Self> {
        AudioSource::check_sample_rate(sample_rate)?;
        source.validate()?;
        let (source, mut seconds) = Source::open(source, track)?;
        if let (Source::Encoded(decoder), true) = (&source, fills_gaps) {
            seconds = seconds.map(|seconds| seconds + decoder.declared_delay());
        }
        check_duration(seconds.unwrap_or(0.0), MAX_DURATION)?;
        let duration = seconds.map(Duration::from_secs_f64);
        Ok(Self {
            source: Ok(Some(source)),
            resampler: None,
            sample_rate,
            duration,
            samples_read: 0,
            fills_gaps,
            after_gap: None,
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
            let (silence, pcm) = match self.after_gap.take() {
                Some(waiting) => waiting,
                None => match source.as_mut().map_or(Ok(None), Source::next_block)? {
                    Some(Block { gap, pcm }) => (self.silence_for(gap, &mut output)?, pcm),
                    None => return self.finish(output),
                },
            };
            if silence > 0 {
                let now = silence.min(SAMPLES_PER_READ);
                output.resize(output.len() + now, 0.0);
                self.after_gap = Some((silence - now, pcm));
                break;
            }
            self.resample(&pcm, &mut output)?;
            decoded += pcm.samples.len();
            if decoded >= SAMPLES_PER_READ {
                break;
            }
        }
        self.samples_read += output.len() as u64;
        check_duration(self.samples_read as f64 / f64::from(self.sample_rate), MAX_DURATION)?;
        Ok(Some(output))
    }

    /// The samples that fill a gap. What came before it is brought out of the resampler first.
    fn silence_for(&mut self, gap: f64, output: &mut Vec<f32>) -> Result<usize> {
        if gap == 0.0 || !self.fills_gaps {
            return Ok(0);
        }
        let rate = f64::from(self.sample_rate);
        check_duration(self.samples_read as f64 / rate + gap, MAX_DURATION)?;
        self.resampler.take().map_or(Ok(()), |resampler| resampler.finish(output))?;
        Ok((gap * rate).round() as usize)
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
    fn open(source: AudioSource, track: Option<usize>) -> Result<(Self, Option<f64>)> {
        let input = match source {
            AudioSource::File(path) => Input::from_file(&path)?,
            AudioSource::Bytes(bytes) => Input::from_bytes(bytes),
            AudioSource::Pcm(pcm) => {
                check_only_track(track)?;
                let seconds = pcm.duration().as_secs_f64();
                let raw =
                    Self::Raw { samples: pcm.samples.into_iter(), sample_rate: pcm.sample_rate };
                return Ok((raw, Some(seconds)));
            }
            other => return Err(invalid(format!("{other:?} cannot be read"))),
        };
        let decoder = contain_panic(|| Decoder::open(input, track))?;
        let seconds = decoder.declared_seconds();
        Ok((Self::Encoded(Box::new(decoder)), seconds))
    }

    fn next_block(&mut self) -> Result<Option<Block>> {
        match self {
            Self::Encoded(decoder) => decoder.next_block(),
            Self::Raw { samples, .. } if samples.len() == 0 => Ok(None),
            Self::Raw { samples, sample_rate } => {
                let block = samples
                    .take(SAMPLES_PER_READ)
                    .map(|sample| sample.clamp(-MAX_AMPLITUDE, MAX_AMPLITUDE));
                Ok(Some(Block { gap: 0.0, pcm: Pcm::new(block.collect(), *sample_rate) }))
            }
        }
    }
}
