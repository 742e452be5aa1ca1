//! Keeps the tokens of an image within bounds, whatever its shape.
//!
//! A projector limits an image's area, and then rounds its short side up to a whole tile or patch.
//! A long strip therefore takes many times the limit, unless it is first made less narrow.

use lariat_core::{Error, Result};

use super::PASS_TOKENS;
use crate::ffi::{Bitmap, Chunk, Chunks, Projector};

/// A square of this side takes as many tokens as a projector gives to any ordinary picture.
const LARGE_SIDE: u32 = 4096;
/// A larger picture is reduced as it is decoded, since a projector would make huge copies of it.
pub const MOST_PIXELS: u64 = LARGE_SIDE as u64 * LARGE_SIDE as u64;
/// The longest side of a picture that has to be stretched.
const STRETCHED_SIDE: u32 = 2048;

pub struct ImageLimit {
    /// The most tokens of one image. Tiles and an overview can double a cap.
    tokens: usize,
    /// The most tokens of one pass.
    pub batch: usize,
}

impl ImageLimit {
    pub fn new(projector: &Projector, cap: Option<usize>) -> Result<Self> {
        let chunks = match projector.sees() {
            true => chunk_sizes(projector, LARGE_SIDE, LARGE_SIDE)?,
            false => Vec::new(),
        };
        let (large, longest) = (chunks.iter().sum(), chunks.iter().copied().max().unwrap_or(0));
        if let Some(cap) = cap.filter(|cap| large > 2 * cap) {
            return Err(Error::unsupported(
                format!("image_tokens {cap}"),
                format!("this projector takes {large} for a large image"),
            ));
        }
        // Other shapes can come closer to the projector's limit than a square does.
        let whole = if projector.is_non_causal() { longest + longest / 16 } else { 0 };
        Ok(Self {
            tokens: 2 * cap.unwrap_or(large),
            batch: whole.next_multiple_of(64).max(PASS_TOKENS),
        })
    }

    /// The size at which to give a picture to the projector: its own if that is within the limit.
    pub fn fit(&self, projector: &Projector, width: u32, height: u32) -> Result<(u32, u32)> {
        let long = width.max(height).min(STRETCHED_SIDE);
        let short = (u64::from(width.min(height)) * u64::from(long)) / u64::from(width.max(height));
        let (mut size, mut short) = ((width, height), short as u32);
        while short < long && !self.allows(projector, size)? {
            short = (short + short.div_ceil(2)).clamp(1, long);
            size = if width > height { (long, short) } else { (short, long) };
        }
        Ok(size)
    }

    fn allows(&self, projector: &Projector, (width, height): (u32, u32)) -> Result<bool> {
        let chunks = chunk_sizes(projector, width, height)?;
        let is_split = projector.is_non_causal() && chunks.iter().any(|&cells| cells > self.batch);
        Ok(!is_split && (1..=self.tokens).contains(&chunks.iter().sum()))
    }
}

/// The tokens of each piece that the projector cuts a picture of this size into.
fn chunk_sizes(projector: &Projector, width: u32, height: u32) -> Result<Vec<usize>> {
    let chunks = Chunks::new(projector, &Bitmap::blank_image(width, height)?)?;
    let media = chunks.iter().filter(|chunk| matches!(chunk, Chunk::Media(_)));
    Ok(media.map(|chunk| chunk.cells()).collect())
}
