//! Reads the header of a safetensors file, or says what the file is instead.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use safetensors::tensor::Metadata;

/// A tensor takes about 130 bytes of header, and the deepest model has 8,200 of them.
const MAX_HEADER_BYTES: u64 = 4 << 20;

/// The tensors of a file that is long enough to hold them, and the offset at which their data starts.
pub fn read_header(path: &Path) -> io::Result<(Metadata, u64)> {
    let mut file = File::open(path)?;
    let file_len = file.metadata()?.len();
    let require = |needed: u64| {
        if file_len >= needed {
            return Ok(());
        }
        let cause = format!("the file is cut short: it has {file_len} bytes and needs {needed}");
        Err(io::Error::other(cause))
    };
    let mut prefix = [0; 8];
    require(8)?;
    file.read_exact(&mut prefix)?;
    let header_len = u64::from_le_bytes(prefix);
    if header_len > MAX_HEADER_BYTES {
        return Err(io::Error::other(match &prefix {
            b"version " => "this is a Git LFS pointer; run `git lfs pull`",
            [b'<', ..] => "this is an HTML page, not a safetensors file",
            _ => "this is not a safetensors file",
        }));
    }
    let data_start = 8 + header_len;
    require(data_start)?;
    let mut json = vec![0; header_len as usize];
    file.read_exact(&mut json)?;
    let header: Metadata = serde_json::from_slice(&json)
        .map_err(|error| io::Error::other(format!("the header is damaged: {error}")))?;
    require(data_start.saturating_add(header.data_len() as u64))?;
    Ok((header, data_start))
}
