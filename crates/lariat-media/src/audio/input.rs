//! The bytes of a file or a buffer, behind cursors that move independently.

use std::fs::{self, File};
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use lariat_core::Result;
use symphonia::core::io::MediaSource;

use super::limits::MAX_FILE_BYTES;
use super::refusal::invalid;

/// A clone has a position of its own, so a check can follow the demuxer without disturbing it.
#[derive(Clone)]
pub struct Input {
    bytes: Arc<Mutex<dyn MediaSource>>,
    len: u64,
    position: u64,
}

impl Input {
    pub fn from_file(path: &Path) -> Result<Self> {
        let name = path.display();
        let cannot_open = |error: io::Error| match error.kind() {
            io::ErrorKind::NotFound => invalid(format!("{name} does not exist")),
            _ => invalid(format!("{name} cannot be opened: {error}")),
        };
        // Checked before opening, because opening a named pipe blocks.
        let metadata = fs::metadata(path).map_err(cannot_open)?;
        match metadata.len() {
            _ if !metadata.is_file() => Err(invalid(format!("{name} is not a regular file"))),
            0 => Err(invalid(format!("{name} is empty"))),
            len if len > MAX_FILE_BYTES => {
                Err(invalid(format!("{name} has {len} bytes, above the limit of {MAX_FILE_BYTES}")))
            }
            len => {
                let file = File::open(path).map_err(cannot_open)?;
                Ok(Self { bytes: Arc::new(Mutex::new(file)), len, position: 0 })
            }
        }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let len = bytes.len() as u64;
        Self { bytes: Arc::new(Mutex::new(Cursor::new(bytes))), len, position: 0 }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Up to `count` bytes from `position`; fewer only at the end.
    pub fn read_at(&self, position: u64, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count);
        Self { position, ..self.clone() }.take(count as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.position >= self.len {
            return Ok(0);
        }
        let mut bytes = self.bytes.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.seek(SeekFrom::Start(self.position))?;
        let count = bytes.read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl MediaSource for Input {
    fn is_seekable(&self) -> bool {
        true
    }

    fn byte_len(&self) -> Option<u64> {
        Some(self.len)
    }
}
