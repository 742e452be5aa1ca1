//! Stops a decoder by failing its reads.

use std::io::{self, BufRead, Cursor, Read, Seek, SeekFrom};

use lariat_core::CancelToken;

/// A compressed byte can stand for a thousand, so a decoder is given few at a time.
const PIECE_BYTES: usize = 4 << 10;

pub struct Stoppable<'a> {
    bytes: Cursor<&'a [u8]>,
    cancel: &'a CancelToken,
}

impl<'a> Stoppable<'a> {
    pub fn new(bytes: &'a [u8], cancel: &'a CancelToken) -> Self {
        Self { bytes: Cursor::new(bytes), cancel }
    }
}

impl BufRead for Stoppable<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.cancel.check().map_err(io::Error::other)?;
        self.bytes.fill_buf().map(|rest| &rest[..rest.len().min(PIECE_BYTES)])
    }

    fn consume(&mut self, count: usize) {
        self.bytes.consume(count);
    }
}

impl Read for Stoppable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.bytes.read(buffer)
    }
}

impl Seek for Stoppable<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.bytes.seek(to)
    }
}
