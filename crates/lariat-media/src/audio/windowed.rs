//! A recording, read a little at a time as the windows that a recogniser takes.

use std::time::Duration;

use lariat_core::{AudioSource, Progress, Result, Stage};

use super::voice_filter::{Packing, VoiceFilter};
use super::{AudioReader, Excerpt, Windower};

/// Progress is reported each time that this much more is done.
const PROGRESS_STEP: Duration = Duration::from_secs(10);

/// Reads audio on its container's clock, and cuts it into windows.
pub struct WindowedAudio {
    /// Gone once it has been read to its end.
    reader: Option<AudioReader>,
    cutter: Cutter,
    sample_rate: u32,
    samples_read: usize,
    /// The length of the recording, if its header tells.
    total: Option<Duration>,
    reported: Option<Duration>,
}

enum Cutter {
    Speech(Box<VoiceFilter>),
    Everything(Windower),
}

impl WindowedAudio {
    /// Opens `source` for windows of at most `longest`, at this rate. With a `filter`, they have
    /// only its speech.
    pub fn open(
        source: AudioSource,
        track: Option<usize>,
        sample_rate: u32,
        longest: Duration,
        filter: Option<Packing>,
    ) -> Result<Self> {
        let reader = AudioReader::on_clock(source, sample_rate, track)?;
        let cutter = match filter {
            Some(packing) => {
                Cutter::Speech(Box::new(VoiceFilter::new(sample_rate, longest, packing)?))
            }
            None => Cutter::Everything(Windower::new(sample_rate, longest)),
        };
        let total = reader.duration();
        Ok(Self {
            reader: Some(reader),
            cutter,
            sample_rate,
            samples_read: 0,
            total,
            reported: None,
        })
    }

    /// Reads a little more audio, and returns a window if that completes one with speech.
    pub fn advance(&mut self) -> Result<Option<Excerpt>> {
        if let Some(reader) = &mut self.reader {
            let samples = reader.read()?;
            match (&mut self.cutter, &samples) {
                (Cutter::Speech(filter), Some(samples)) => filter.push(samples)?,
                (Cutter::Speech(filter), None) => filter.finish()?,
                (Cutter::Everything(windower), Some(samples)) => windower.push(samples),
                (Cutter::Everything(windower), None) => windower.finish(),
            }
            match samples {
                Some(samples) => self.samples_read += samples.len(),
                None => self.reader = None,
            }
        }
        Ok(match &mut self.cutter {
            Cutter::Speech(filter) => filter.next_window(),
            // Given silence, a recogniser tends to make words up.
            Cutter::Everything(windower) => {
                std::iter::from_fn(|| windower.next_window()).find(|w| !w.silent).map(Excerpt::from)
            }
        })
    }

    /// Whether the last window was cut from speech that goes on, so that [`put_back`](Self::put_back)
    /// would join its end to the words that follow.
    pub fn continues(&self, window: &Excerpt) -> bool {
        matches!(&self.cutter, Cutter::Speech(filter) if filter.continues(window))
    }

    /// Has the end of the last window start the next. With no filter, it is given back instead.
    pub fn put_back(&mut self, rest: Excerpt) -> Option<Excerpt> {
        let Cutter::Speech(filter) = &mut self.cutter else { return Some(rest) };
        filter.put_back(rest);
        None
    }

    /// Whether all of it has been read, so that no window from `advance` means the end.
    pub fn is_read(&self) -> bool {
        self.reader.is_none()
    }

    /// How much has been read.
    pub fn duration(&self) -> Duration {
        self.time_of(self.samples_read)
    }

    /// How much has been handed over or passed over, in milliseconds, if that is news.
    pub fn progress(&mut self) -> Option<Progress> {
        let done = self.time_of(self.samples_read.saturating_sub(match &self.cutter {
            Cutter::Speech(filter) => filter.backlog(),
            Cutter::Everything(windower) => windower.backlog(),
        }));
        if self.reported.is_some_and(|reported| done < reported + PROGRESS_STEP) {
            return None;
        }
        self.reported = Some(done);
        let millis = |time: Duration| time.as_millis() as u64;
        let total = self.total.map(millis);
        Some(Progress::new(
            Stage::Transcribe,
            "",
            millis(done).min(total.unwrap_or(u64::MAX)),
            total,
        ))
    }

    /// When this sample of the recording comes.
    pub fn time_of(&self, sample: usize) -> Duration {
        Duration::from_secs(sample as u64) / self.sample_rate
    }
}
