//! What stands for the speakers: the device, or a file or a pipe that is written at their pace.

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use lariat::{Pcm, VoiceSession};
use lariat_sound::Playback;

use crate::failure::Result;
use crate::sound_output::{SoundOutput, no_device};

/// That of most voices.
pub const SAMPLE_RATE: u32 = 24_000;
const PERIOD: Duration = Duration::from_millis(10);

/// `None` is the device.
pub struct Output(Option<SoundOutput>);

impl Output {
    /// Refuses what cannot be played on, without waiting for a model.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            Some(_) => SoundOutput::open(path, false).map(Some).map(Self),
            None => Playback::open(SAMPLE_RATE).map(|_| Self(None)).map_err(no_device),
        }
    }

    /// Plays the session, silence included, until it `is_over`. A file is returned unfinished.
    pub fn play(
        self,
        session: &VoiceSession,
        has_input_ended: &AtomicBool,
        is_over: &AtomicBool,
    ) -> Result<Option<SoundOutput>> {
        let Some(mut output) = self.0 else {
            let failed = |error| io::Error::other(format!("the sound device has failed: {error}"));
            let mut device = Playback::open(SAMPLE_RATE).map_err(no_device)?;
            while !is_over.load(Ordering::Relaxed) {
                device.play(|period| _ = session.pull(period)).map_err(failed)?;
            }
            return Ok(device.finish().map(|()| None).map_err(failed)?);
        };
        let mut period =
            Pcm::new(vec![0.0; (PERIOD * SAMPLE_RATE).as_secs() as usize], SAMPLE_RATE);
        let mut due = Instant::now();
        while !is_over.load(Ordering::Relaxed) {
            // Once nobody is left to interrupt, the last reply is written as fast as it is made.
            let is_live = !has_input_ended.load(Ordering::Relaxed);
            let speech = session.pull(&mut period.samples);
            output.write(&period)?;
            due = if is_live || speech == 0 { due + PERIOD } else { Instant::now() };
            thread::sleep(due.saturating_duration_since(Instant::now()));
        }
        Ok(Some(output))
    }
}
