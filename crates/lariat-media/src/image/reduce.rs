//! Makes a huge image smaller a strip at a time, so that it needs no second copy and can be cancelled.

use image::{DynamicImage, RgbaImage, imageops};
use lariat_core::{CancelToken, Result};

/// The rows of the result that one strip makes.
const STRIP_ROWS: u32 = 16;

/// The size divided by the least whole factor that leaves at most `most_pixels`.
pub fn size((width, height): (u32, u32), most_pixels: u64) -> (u32, u32) {
    let sizes = (1..=width.max(height)).map(|by| (width.div_ceil(by), height.div_ceil(by)));
    let mut fitting = sizes.filter(|&(w, h)| u64::from(w) * u64::from(h) <= most_pixels);
    fitting.next().unwrap_or((1, 1))
}

pub fn to_at_most(
    image: DynamicImage,
    most_pixels: u64,
    cancel: &CancelToken,
) -> Result<DynamicImage> {
    let whole = (image.width(), image.height());
    let (width, height) = size(whole, most_pixels);
    if (width, height) == whole {
        return Ok(image);
    }
    let source_row = |row: u32| (u64::from(row) * u64::from(whole.1) / u64::from(height)) as u32;
    let mut reduced = RgbaImage::new(width, height);
    for top in (0..height).step_by(STRIP_ROWS as usize) {
        cancel.check()?;
        let bottom = height.min(top + STRIP_ROWS);
        let rows = source_row(bottom) - source_row(top);
        let strip = image.crop_imm(0, source_row(top), whole.0, rows).into_rgba8();
        let strip = imageops::thumbnail(&strip, width, bottom - top);
        imageops::replace(&mut reduced, &strip, 0, top.into());
    }
    Ok(reduced.into())
}
