//! Where speech goes: a file, standard output or the sound device.

use std::io::{self, IsTerminal, Seek, Write};
use std::path::Path;

use lariat::Pcm;
use lariat_media::{AudioEncoder, AudioFormat, Ending};
use lariat_sound::Speakers;

use crate::atomic_file::AtomicFile;
use crate::failure::{Failure, Result};
use crate::interrupt;

/// The device is opened before a model can tell its rate, so that its lack is found first.
const USUAL_RATE: u32 = 24_000;

pub enum SoundOutput {
    Device(Speakers),
    Encoded {
        /// `None` is standard output.
        file: Option<AtomicFile>,
        format: AudioFormat,
        /// It is made once there is audio, so that a refusal writes nothing.
        encoder: Option<AudioEncoder>,
    },
}

impl SoundOutput {
    /// `json` says whether standard output is taken.
    pub fn open(path: Option<&Path>, json: bool) -> Result<Self> {
        let (format, file) = match path {
            None => return open_device(USUAL_RATE).map(Self::Device),
            Some(path) if path == Path::new("-") => {
                (check_stdout(json).map(|()| AudioFormat::Wav)?, None)
            }
            Some(path) => (format_of(path)?, Some(AtomicFile::of(path)?)),
        };
        Ok(Self::Encoded { file, format, encoder: None })
    }

    pub fn write(&mut self, pcm: &Pcm) -> Result {
        match self {
            Self::Device(speakers) => {
                if speakers.sample_rate() != pcm.sample_rate {
                    *speakers = open_device(pcm.sample_rate)?;
                }
                Ok(speakers.play(&pcm.samples, interrupt::is_exiting)?)
            }
            Self::Encoded { file, format, encoder } => {
                let new = || AudioEncoder::new(*format, pcm.sample_rate, rewinds(file.as_ref()));
                let taken = encoder.take().map_or_else(new, Ok)?;
                Ok(append(file.as_ref(), &encoder.insert(taken).push(&pcm.samples)?)?)
            }
        }
    }

    /// Completes the file, or waits for the last sample to be heard.
    pub fn finish(mut self, sample_rate: u32) -> Result {
        // Speech with no samples still has a header.
        self.write(&Pcm::new(Vec::new(), sample_rate))?;
        let (file, encoder) = match self {
            Self::Device(speakers) => return Ok(speakers.finish()?),
            Self::Encoded { file, encoder, .. } => (file, encoder),
        };
        if let Some(Ending { tail, head }) = encoder.map(AudioEncoder::finish).transpose()? {
            append(file.as_ref(), &tail)?;
            if let Some(mut start) =
                file.as_ref().filter(|&file| rewinds(Some(file))).map(AtomicFile::file)
            {
                start.rewind().and_then(|()| start.write_all(&head))?;
            }
        }
        Ok(file.map_or(Ok(()), AtomicFile::commit)?)
    }
}

/// A file can be a named pipe.
fn rewinds(file: Option<&AtomicFile>) -> bool {
    file.is_some_and(|file| file.file().stream_position().is_ok())
}

fn append(file: Option<&AtomicFile>, bytes: &[u8]) -> io::Result<()> {
    match file {
        Some(file) => file.file().write_all(bytes),
        None => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
    }
}

fn open_device(sample_rate: u32) -> Result<Speakers> {
    Speakers::open(sample_rate).map_err(no_device)
}

pub fn no_device(error: io::Error) -> Failure {
    let advice = "write a file with -o FILE, or stream WAV with -o -";
    Failure::Usage(format!("there is no sound device to play on ({error}); {advice}"))
}

fn check_stdout(json: bool) -> Result {
    let problem = if json {
        "--json and -o - cannot share standard output; give -o a file"
    } else if io::stdout().is_terminal() {
        "standard output is a terminal; pipe it to a player, or give -o a file"
    } else {
        return Ok(());
    };
    Err(Failure::Usage(problem.into()))
}

fn format_of(path: &Path) -> Result<AudioFormat> {
    let Some(extension) = path.extension() else { return Ok(AudioFormat::Wav) };
    let name = extension.to_string_lossy();
    AudioFormat::named(&name).ok_or_else(|| {
        let advice = "name the file so, or pipe -o - to an encoder";
        Failure::Usage(format!("lariat writes {}, not {name}; {advice}", AudioFormat::NAMES))
    })
}
