//! Reads raw mono 16-bit samples as they arrive.

use std::io::BufRead;

use crate::failure::Result;
use crate::output::note;

pub const SAMPLE_RATE: u32 = 16_000;

/// Hands each read to `push`, until the stream ends or that says false.
pub fn read_samples(mut stream: impl BufRead, mut push: impl FnMut(&[f32]) -> bool) -> Result {
    let mut bytes = Vec::new();
    while let read @ [_, ..] = stream.fill_buf()? {
        let count = read.len();
        bytes.extend(read);
        stream.consume(count);
        let (pairs, odd) = bytes.as_chunks();
        if !push(&lariat_media::from_s16le(pairs)) {
            return Ok(());
        }
        bytes = odd.to_vec();
    }
    if !bytes.is_empty() {
        note("(The input ended in half a sample.)");
    }
    Ok(())
}
