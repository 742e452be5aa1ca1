//! A frame is a count of parts, and each part's length and bytes. Numbers are 32 bits, little-endian.

use std::io::{self, Read, Write};

pub type Frame = Vec<Vec<u8>>;

pub fn read(from: &mut impl Read) -> io::Result<Frame> {
    (0..number(from)?)
        .map(|_| {
            let mut part = vec![0; number(from)?];
            from.read_exact(&mut part).map(|()| part)
        })
        .collect()
}

fn number(from: &mut impl Read) -> io::Result<usize> {
    let mut bytes = [0; 4];
    from.read_exact(&mut bytes).map(|()| u32::from_le_bytes(bytes) as usize)
}

/// It writes once, so the page gets each frame as one message.
pub fn write(to: &mut impl Write, parts: &[&[u8]]) -> io::Result<()> {
    let mut frame = Vec::from((parts.len() as u32).to_le_bytes());
    for part in parts {
        frame.extend((part.len() as u32).to_le_bytes());
        frame.extend_from_slice(part);
    }
    to.write_all(&frame)
}
