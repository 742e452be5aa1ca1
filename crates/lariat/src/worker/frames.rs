//! Length-prefixed MessagePack frames, between a parent and its worker.

use std::io::{self, Read, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Each side's first frame. Frames carry no other version, so the two must be equal.
pub const GREETING: &str = concat!("lariat ", env!("CARGO_PKG_VERSION"));

pub fn write(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = vec![0; 4];
    rmp_serde::encode::write_named(&mut frame, message).map_err(io::Error::other)?;
    let length = u32::try_from(frame.len() - 4).map_err(io::Error::other)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    to.write_all(&frame)
}

pub fn read<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    // The buffer grows as bytes arrive, so a corrupt length allocates nothing.
    let mut frame = Vec::new();
    from.take(u32::from_le_bytes(length).into()).read_to_end(&mut frame)?;
    rmp_serde::from_slice(&frame).map_err(io::Error::other)
}
