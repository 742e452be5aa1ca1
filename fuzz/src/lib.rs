//! What the fuzz targets share.

use std::io::{Seek, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Calls `read` with the path of a file that holds `bytes`, followed by zeros up to `length`.
pub fn with_file(bytes: &[u8], length: u64, read: impl FnOnce(&Path)) {
    thread_local!(static FILE: NamedTempFile = NamedTempFile::new().unwrap());
    FILE.with(|named| {
        let mut file = named.as_file();
        file.set_len(0).and_then(|()| file.rewind()).and_then(|()| file.write_all(bytes)).unwrap();
        file.set_len(length.max(bytes.len() as u64)).unwrap();
        read(named.path());
    });
}
