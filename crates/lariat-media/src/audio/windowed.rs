//! A recording, read a little at a time as the windows that a recogniser takes.

use std::time::Duration;

use lariat_core::{AudioSource, Result};

use super::{AudioReader, Window, Windower};

/// Joins an [`AudioReader`] to a [`Windower`].
pub struct WindowedAudio {
    /// Gone once it has been read to its end.
    reader: Option<AudioReader>,
    windower: Windower,
    /// The length of the recording, if its header tells.
    pub total: Option<Duration>,
}

impl WindowedAudio {
    /// Opens `source` for windows of at most `longest`, at this rate.
    pub fn open(source: AudioSource, sample_rate: u32, longest: Duration) -> Result<Self> {
        let reader = AudioReader::open(source, sample_rate)?;
        let windower = Windower::new(sample_rate, longest);
        Ok(Self { total: reader.duration(), reader: Some(reader), windower })
    }

    /// Reads a little more audio, and returns a window if that completes one.
    pub fn advance(&mut self) -> Result<Option<Window>> {
        if let Some(reader) = &mut self.reader {
            match reader.read()? {
                Some(samples) => self.windower.push(&samples),
                None => {
                    self.reader = None;
                    self.windower.finish();
                }
            }
        }
        Ok(self.windower.next_window())
    }

    /// Whether all of it has been read, so that no window from `advance` means the end.
    pub fn is_read(&self) -> bool {
        self.reader.is_none()
    }
}
