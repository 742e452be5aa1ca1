//! Voice activity detection.

mod silero;
mod voicing;

use std::time::Duration;

use lariat_core::{AudioSource, Result, VoiceActivity, VoiceDetectorOptions};
use silero::{FRAME, OVERLAP, Silero};
use voicing::Voicing;

use super::decoder::MAX_AMPLITUDE;
use super::refusal::invalid;
use super::resample::Resampler;

const RATE: u32 = 16_000;
/// Speech goes on until the probability falls below this share of the threshold.
const HYSTERESIS: f32 = 0.7;
/// The start of speech may have this much of a dip, as between "the" and a word with a stop.
const LONGEST_DIP: Duration = Duration::from_millis(130);
/// Silero misses speech below about -45 dBFS, so quieter sound is raised until this is its peak.
const TARGET_PEAK: f32 = 0.3;
const MOST_GAIN: f32 = 1_000.0;
/// What the remembered peak keeps of itself each frame. That is a fall of 11 dB a second.
const PEAK_DECAY: f32 = 0.96;

/// Tells speech from silence, noise and music, as samples arrive. The model is built in.
///
/// The result does not depend on how the samples were split into pushes.
///
/// ```
/// # mod lariat { pub use {lariat_core::*, lariat_media::*}; }
/// # let microphone = [vec![0.0; 4800]];
/// use lariat::{VoiceActivity, VoiceDetector, VoiceDetectorOptions};
///
/// let mut detector = VoiceDetector::new(48_000, &VoiceDetectorOptions::new())?;
/// for samples in microphone {
///     for change in detector.push(&samples)? {
///         if let VoiceActivity::Started(time) = change {
///             println!("Someone spoke at {time:?}");
///         }
///     }
/// }
/// # Ok::<(), lariat::Error>(())
/// ```
pub struct VoiceDetector {
    options: VoiceDetectorOptions,
    resampler: Resampler,
    /// The overlap, and then the samples that are short of a frame.
    pending: Vec<f32>,
    model: Box<Silero>,
    peak: f32,
    probability: f32,
    /// The end of the last frame that was judged.
    now: Duration,
    is_speaking: bool,
    change: Option<Change>,
    /// Present if the kind of sound is judged too.
    voicing: Option<Voicing>,
}

/// A start or a stop that has not lasted long enough to count.
#[derive(Default)]
struct Change {
    since: Duration,
    /// How long the frames since then have been for it, and against it.
    lasted: Duration,
    against: Duration,
}

impl VoiceDetector {
    /// For mono samples at `sample_rate`.
    pub fn new(sample_rate: u32, options: &VoiceDetectorOptions) -> Result<Self> {
        AudioSource::check_sample_rate(sample_rate).and(options.validate())?;
        silero::weights()?;
        Ok(Self {
            options: options.clone(),
            resampler: Resampler::new(sample_rate, RATE)?,
            pending: vec![0.0; OVERLAP],
            model: Box::new(Silero::FRESH),
            peak: 0.0,
            probability: 0.0,
            now: Duration::ZERO,
            is_speaking: false,
            change: None,
            voicing: None,
        })
    }

    /// Takes the next samples, and returns the changes that they settle.
    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<VoiceActivity>> {
        if !samples.iter().all(|sample| sample.is_finite()) {
            return Err(invalid("a sample is not a finite number"));
        }
        let mut changes = Vec::new();
        for part in samples.chunks(FRAME) {
            let part: Vec<_> =
                part.iter().map(|sample| sample.clamp(-MAX_AMPLITUDE, MAX_AMPLITUDE)).collect();
            self.resampler.push(&part, &mut self.pending)?;
            while let Some(&frame) = self.pending.first_chunk() {
                self.pending.drain(..FRAME);
                self.voicing.iter_mut().for_each(|voicing| voicing.push(&frame[OVERLAP..]));
                self.probability = self.judge(frame);
                changes.extend(self.advance());
            }
        }
        Ok(changes)
    }

    /// Ends the audio, and with it any speech that is going on.
    pub fn finish(self) -> Option<VoiceActivity> {
        let end = self.change.map_or(self.resampler.duration(), |change| change.since);
        self.is_speaking.then_some(VoiceActivity::Stopped(end))
    }

    /// Whether speech has started and not stopped.
    pub fn is_speaking(&self) -> bool {
        self.is_speaking
    }

    /// The probability that the last 32 ms were speech.
    pub fn probability(&self) -> f32 {
        self.probability
    }

    /// When the pause began that may end the speech, if there is one.
    #[doc(hidden)]
    pub fn pause(&self) -> Option<Duration> {
        self.change.as_ref().filter(|_| self.is_speaking).map(|change| change.since)
    }

    #[doc(hidden)]
    pub fn set_options(&mut self, options: &VoiceDetectorOptions) -> Result<()> {
        options.validate().map(|()| self.options = options.clone())
    }

    /// The same detector, but one that takes no blip for speech and can tell
    /// [`is_voiced`](Self::is_voiced).
    #[doc(hidden)]
    #[must_use]
    pub fn with_voicing(self) -> Self {
        Self { voicing: Some(Voicing::default()), ..self }
    }

    /// Whether the speech that is going on has had a vowel. A cough seldom has.
    #[doc(hidden)]
    pub fn is_voiced(&self) -> bool {
        self.is_speaking && self.change.is_none() && self.voicing.iter().any(Voicing::is_voiced)
    }

    fn judge(&mut self, frame: [f32; OVERLAP + FRAME]) -> f32 {
        self.peak *= PEAK_DECAY;
        // A gap in a video can be hours of this, which the network need not hear.
        if frame.iter().all(|&sample| sample == 0.0) && self.peak < TARGET_PEAK / MOST_GAIN {
            (*self.model, self.peak) = (Silero::FRESH, 0.0);
            return 0.0;
        }
        let offset = frame.iter().sum::<f32>() / frame.len() as f32;
        let frame = frame.map(|sample| sample - offset);
        self.peak = frame.iter().fold(self.peak, |peak, sample| peak.max(sample.abs()));
        let gain = if self.peak > TARGET_PEAK {
            // Float files may be far above full scale.
            self.peak.max(1.0).recip()
        } else {
            (TARGET_PEAK / self.peak).min(MOST_GAIN)
        };
        self.model.step(&frame.map(|sample| sample * gain))
    }

    fn advance(&mut self) -> Option<VoiceActivity> {
        let began = self.now;
        self.now += Duration::from_secs(FRAME as u64) / RATE;
        let is_clear = self.probability >= self.options.threshold;
        let is_absent = self.probability < self.options.threshold * HYSTERESIS;
        let differs = if self.is_speaking { is_absent } else { is_clear };
        if differs {
            self.change.get_or_insert(Change { since: began, ..Change::default() });
        }
        let change = self.change.as_mut()?;
        let (is_against, patience, wait) = match self.is_speaking {
            true => (is_clear, Duration::ZERO, self.options.min_silence),
            false => (is_absent, LONGEST_DIP, self.options.min_speech),
        };
        *if is_against { &mut change.against } else { &mut change.lasted } += self.now - began;
        let is_blip = !self.is_speaking && self.voicing.iter().any(Voicing::is_blip);
        let wait = if is_blip { Duration::MAX } else { wait };
        let change =
            self.change.take_if(|change| change.against > patience || change.lasted >= wait)?;
        if change.against > patience {
            return None;
        }
        self.is_speaking = !self.is_speaking;
        Some(if self.is_speaking { VoiceActivity::Started } else { VoiceActivity::Stopped }(
            change.since,
        ))
    }
}

/// The samples that last as long as `time`.
pub fn samples_in(time: Duration, sample_rate: u32) -> usize {
    (time.as_secs_f64() * f64::from(sample_rate)).round() as usize
}
