//! Tells an image's format from its content, and names the formats that cannot be read.

use image::ImageFormat;
use lariat_core::Result;

use super::invalid;

const READABLE: &str = "JPEG, PNG, WebP, GIF, BMP or TIFF";

pub fn recognise(bytes: &[u8]) -> Result<ImageFormat> {
    let unreadable =
        |name: &str| invalid(format!("it is {name}, which cannot be read; save it as {READABLE}"));
    match (other_format(bytes), image::guess_format(bytes)) {
        (Some(name), _) => Err(unreadable(name)),
        // The decoder would paint the missing part grey, and say nothing.
        (_, Ok(ImageFormat::Jpeg)) if !jpeg_is_whole(bytes) => {
            Err(invalid("the JPEG is cut short"))
        }
        (_, Ok(format)) if format.reading_enabled() => Ok(format),
        (_, Ok(format)) => Err(unreadable(&name(format))),
        (_, Err(_)) => Err(invalid(format!("it is not an image in {READABLE} format"))),
    }
}

pub fn name(format: ImageFormat) -> String {
    format!("{format:?}").to_uppercase()
}

/// What users mistake for an image that Lariat reads.
fn other_format(bytes: &[u8]) -> Option<&'static str> {
    let start = &bytes[..bytes.len().min(256)];
    let has = |mark: &str| memchr::memmem::find(start, mark.as_bytes()).is_some();
    let is_markup = start.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(start).trim_ascii_start();
    Some(match start {
        [_, _, _, _, b'f', b't', b'y', b'p', ..] if has("avif") || has("avis") => "AVIF",
        [_, _, _, _, b'f', b't', b'y', b'p', ..] if has("heic") || has("mif1") => "HEIC",
        [0xFF, 0x0A, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..] => "JPEG XL",
        [b'%', b'P', b'D', b'F', ..] => "PDF",
        _ if is_markup.starts_with(b"<") && has("<svg") => "SVG",
        _ => return None,
    })
}

/// Follows the segments to the end marker. A search would not do: a thumbnail has one too, and
/// phones append whole videos after it.
fn jpeg_is_whole(mut rest: &[u8]) -> bool {
    while let Some(at) = memchr::memchr(0xFF, rest) {
        rest = &rest[at + 1..];
        match rest {
            [0xD9, ..] => return true,
            // An escaped byte, padding, and the markers that have no length.
            [0x00 | 0x01 | 0xD0..=0xD8 | 0xFF, ..] => {}
            [_, high, low, ..] => {
                let length = usize::from(u16::from_be_bytes([*high, *low]));
                rest = rest.get(1 + length..).unwrap_or_default();
            }
            _ => {}
        }
    }
    false
}
