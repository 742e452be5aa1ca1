//! What stands for the microphone: the device, a recording, or raw samples on a pipe.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use lariat::{AudioSource, VoiceSession};
use lariat_media::{AudioReader, is_audio_file};
use lariat_sound::Microphone;

use crate::audio_source::{head_of, is_stream, refuse_terminal};
use crate::failure::{Failure, Result};
use crate::output::note;
pub use crate::raw_samples::SAMPLE_RATE;
use crate::raw_samples::read_samples;

/// A recording is played into the session 10 ms at a time.
const PERIOD: usize = SAMPLE_RATE as usize / 100;

pub enum Input {
    Device,
    Recording(Box<AudioReader>),
    /// A named pipe, or else standard input. It is not read until the session listens, since its
    /// writer may be waiting for our output.
    Pipe(Option<PathBuf>),
}

impl Input {
    /// Refuses what cannot be listened to, without waiting for a model.
    pub fn open(path: Option<&Path>) -> Result<Self> {
        match path {
            None => open_device().map(|_| Self::Device),
            Some(path) if path == Path::new("-") => refuse_terminal().map(|()| Self::Pipe(None)),
            Some(path) if is_stream(path) => Ok(Self::Pipe(Some(path.into()))),
            Some(path) => Self::recording(path.into()),
        }
    }

    fn recording(source: AudioSource) -> Result<Self> {
        Ok(Self::Recording(Box::new(AudioReader::open(source, SAMPLE_RATE)?)))
    }

    /// Reads on a thread of its own, which a silent pipe may hold for good. The result is set once
    /// the input has ended.
    pub fn feed(
        self,
        session: VoiceSession,
        fail: impl FnOnce(Failure) + Send + 'static,
    ) -> Arc<AtomicBool> {
        let has_ended = Arc::new(AtomicBool::new(false));
        let shared = Arc::clone(&has_ended);
        thread::spawn(move || {
            // The session refuses only once it has ended, and its task will say why.
            match self.copy(|samples| session.blocking_push(samples).is_ok()) {
                Ok(()) => drop(session.finish()),
                Err(failure) => fail(failure),
            }
            shared.store(true, Ordering::Relaxed);
        });
        has_ended
    }

    /// Stops when `push` says false.
    fn copy(self, push: impl Fn(&[f32]) -> bool) -> Result {
        match self {
            Self::Pipe(path) => {
                let mut pipe: Box<dyn Read> = match path {
                    Some(path) => Box::new(File::open(path)?),
                    None => Box::new(io::stdin()),
                };
                let mut head = head_of(&mut pipe)?;
                if !is_audio_file(&head) {
                    return read_samples(BufReader::new(head.as_slice().chain(pipe)), push);
                }
                note(
                    "The input is a recording, so it is read to its end first. Live sound must be raw.",
                );
                pipe.take(AudioSource::MAX_BYTES as u64).read_to_end(&mut head)?;
                Self::recording(head.into())?.copy(push)
            }
            Self::Device => {
                let mut microphone = open_device()?;
                let failed =
                    |error| io::Error::other(format!("the microphone has failed: {error}"));
                while push(&microphone.read().map_err(failed)?) {}
                Ok(())
            }
            // It takes as long as it would to say, so that a later turn can speak over a reply.
            Self::Recording(mut reader) => {
                let mut due = Instant::now();
                while let Some(samples) = reader.read()? {
                    for period in samples.chunks(PERIOD) {
                        due += Duration::from_secs(period.len() as u64) / SAMPLE_RATE;
                        thread::sleep(due.saturating_duration_since(Instant::now()));
                        if !push(period) {
                            return Ok(());
                        }
                    }
                }
                Ok(())
            }
        }
    }
}

fn open_device() -> Result<Microphone> {
    Microphone::open(SAMPLE_RATE).map_err(|error| {
        let advice = "give a recording with --input FILE, or pipe samples to --input -";
        Failure::Usage(format!("there is no microphone ({error}); {advice}"))
    })
}
