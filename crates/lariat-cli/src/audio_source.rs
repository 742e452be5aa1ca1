//! Opens a recording: a file, a pipe that carries one, or raw samples on standard input.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lariat_media::{AudioReader, MAX_FILE_BYTES, is_audio_file};
use parking_lot::Mutex;
use tempfile::{NamedTempFile, TempPath};

use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};

/// An eighth of a second of live audio, and several frames of any compressed one.
const HEAD_BYTES: u64 = 4_096;

pub enum Source {
    File(PathBuf),
    /// What came through a pipe. Containers need seeking, and a worker cannot read our pipes.
    Copy(TempPath),
    /// Raw samples, as they arrive.
    Live(Box<dyn BufRead + Send>),
}

impl Source {
    /// Refuses what is missing or is not audio, without waiting for a model.
    pub fn open(path: &Path, track: Option<usize>) -> Result<Self> {
        let source = if path.as_os_str() == "-" {
            refuse_terminal()?;
            Self::of_stream(io::stdin())?
        } else if is_stream(path) {
            let mut stream = File::open(path)?;
            let head = head_of(&mut stream)?;
            if !is_audio_file(&head) {
                // A device such as /dev/zero would otherwise be copied up to the limit.
                AudioReader::open(head.clone().into(), 16_000)?;
            }
            Self::copy(&head, stream)?
        } else {
            Self::File(path.to_owned())
        };
        let file = match &source {
            Self::File(file) => file.clone(),
            Self::Copy(file) => file.to_path_buf(),
            Self::Live(_) => return Ok(source),
        };
        AudioReader::on_clock(file.into(), 16_000, track)?;
        Ok(source)
    }

    /// Tells raw samples from a file by the first bytes, so it waits for those.
    fn of_stream(mut stream: impl Read + Send + 'static) -> Result<Self> {
        let head = head_of(&mut stream)?;
        if is_audio_file(&head) {
            return Self::copy(&head, stream);
        }
        Ok(Self::Live(Box::new(BufReader::new(Cursor::new(head).chain(stream)))))
    }

    fn copy(head: &[u8], rest: impl Read) -> Result<Self> {
        let (mut file, path) = NamedTempFile::with_prefix("lariat-")?.into_parts();
        // Ctrl-C exits without running destructors, so it takes the path and drops it.
        let path = Arc::new(Mutex::new(Some(path)));
        let shared = Arc::clone(&path);
        interrupt::stopping_with(
            move || drop(shared.lock().take()),
            OnInterrupt::Exit,
            || io::copy(&mut head.chain(rest).take(MAX_FILE_BYTES + 1), &mut file),
        )?;
        let path = path.lock().take();
        path.map(Self::Copy).ok_or(lariat::Error::Cancelled.into())
    }
}

/// A name such as /dev/stdin counts, since it would stand for something else in a worker.
pub fn is_stream(path: &Path) -> bool {
    let is_descriptor = path.starts_with("/dev/fd") || path == Path::new("/dev/stdin");
    path.metadata().is_ok_and(|kind| !kind.is_dir() && (!kind.is_file() || is_descriptor))
}

pub fn refuse_terminal() -> Result {
    let problem =
        "standard input is a terminal; `-` reads an audio file, or raw 16 kHz mono s16le PCM";
    if io::stdin().is_terminal() { Err(Failure::Usage(problem.into())) } else { Ok(()) }
}

pub fn head_of(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    stream.take(HEAD_BYTES).read_to_end(&mut head).map(|_| head)
}
