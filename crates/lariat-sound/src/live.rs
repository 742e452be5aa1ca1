//! The devices of a conversation, which run a short period at a time on the caller's thread.

use std::io;
use std::time::Duration;

use crate::{ffi, samples_in, to_i16};

/// The output holds four, which is how long sound goes on after a reply has been stopped.
const PERIOD: Duration = Duration::from_millis(15);

/// The default input device.
pub struct Microphone {
    device: ffi::Input,
    period: Vec<i16>,
}

impl Microphone {
    /// Opens it for mono samples. It records from the first read.
    pub fn open(sample_rate: u32) -> io::Result<Self> {
        let period = vec![0; samples_in(PERIOD, sample_rate)];
        Ok(Self { device: ffi::Input::open(sample_rate, PERIOD)?, period })
    }

    /// Waits for the next period.
    pub fn read(&mut self) -> io::Result<Vec<f32>> {
        self.device.read(&mut self.period)?;
        Ok(self.period.iter().map(|&sample| f32::from(sample) / 32768.0).collect())
    }
}

/// The default output device, with as little queued as keeps it playing.
pub struct Playback {
    device: ffi::Output,
    period: Vec<f32>,
}

impl Playback {
    /// Opens it for mono samples.
    pub fn open(sample_rate: u32) -> io::Result<Self> {
        let period = vec![0.0; samples_in(PERIOD, sample_rate)];
        Ok(Self { device: ffi::Output::open(sample_rate, PERIOD)?, period })
    }

    /// Has `fill` make one period, and waits until the device has taken it.
    pub fn play(&mut self, fill: impl FnOnce(&mut [f32])) -> io::Result<()> {
        fill(&mut self.period);
        self.device.write(&self.period.iter().copied().map(to_i16).collect::<Vec<_>>())
    }

    /// Waits until all that it has taken has been heard.
    pub fn finish(mut self) -> io::Result<()> {
        // Silence pushes the last sound through the device, and through a sound server behind it.
        (0..4 * crate::PERIODS).try_for_each(|_| self.play(|period| period.fill(0.0)))
    }
}
