//! Puts a transparent image on a backdrop that leaves its content visible.

use image::{Pixel, RgbImage, RgbaImage};

/// Grey levels, in order of preference. Mid grey is for content that is both dark and light.
const BACKDROPS: [u8; 3] = [255, 0, 128];
/// Content that differs from the backdrop by less than this many levels is hard to see.
const CONTRAST: u8 = 64;
/// A backdrop will do if it hides no more than one part in this many.
const HIDDEN_ONE_IN: u64 = 20;

pub fn flatten(image: &RgbaImage) -> RgbImage {
    let backdrop = u32::from(choose(image));
    let mut flat = RgbImage::new(image.width(), image.height());
    for (to, from) in flat.pixels_mut().zip(image.pixels()) {
        let [red, green, blue, alpha] = from.0.map(u32::from);
        let blend = |value: u32| ((value * alpha + backdrop * (255 - alpha) + 127) / 255) as u8;
        to.0 = [red, green, blue].map(blend);
    }
    flat
}

fn choose(image: &RgbaImage) -> u8 {
    let mut opacity_by_level = [0_u64; 256];
    for pixel in image.pixels() {
        opacity_by_level[usize::from(pixel.to_luma()[0])] += u64::from(pixel[3]);
    }
    let tolerated = opacity_by_level.iter().sum::<u64>() / HIDDEN_ONE_IN;
    let hidden = |backdrop: u8| -> u64 {
        let near = (0..=255_u8).filter(|level| level.abs_diff(backdrop) < CONTRAST);
        near.map(|level| opacity_by_level[usize::from(level)]).sum()
    };
    let best = BACKDROPS.into_iter().min_by_key(|&backdrop| hidden(backdrop).max(tolerated));
    best.unwrap_or(BACKDROPS[0])
}
