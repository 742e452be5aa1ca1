//! Turns an image file into the pixels that a person would see.

mod backdrop;
mod format;
mod reduce;
mod stoppable;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use image::imageops::{self, FilterType};
use image::metadata::Orientation;
use image::{
    DynamicImage, ImageBuffer, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits,
};
use lariat_core::{CancelToken, Error, ImageSource, Result};
use stoppable::Stoppable;

use crate::audio::Input;

/// Above a 108-megapixel photo.
const MAX_PIXELS: u64 = 128_000_000;
/// The most that a JPEG can have.
const MAX_SIDE: u32 = 65_535;
/// Holds `MAX_PIXELS` of 16-bit RGBA.
const MAX_DECODED_BYTES: u64 = 1 << 30;

/// An upright, opaque image.
#[derive(Clone, PartialEq, Eq)]
pub struct Rgb {
    /// At least 1.
    pub width: u32,
    /// At least 1.
    pub height: u32,
    /// Red, green and blue for each pixel, row by row from the top.
    pub pixels: Vec<u8>,
}

impl Rgb {
    /// The image stretched to a size of at least 1 by 1.
    #[must_use]
    pub fn resized(self, width: u32, height: u32) -> Self {
        let whole =
            ImageBuffer::<image::Rgb<u8>, _>::from_raw(self.width, self.height, &self.pixels[..]);
        match whole.filter(|whole| whole.dimensions() != (width, height)) {
            Some(whole) => {
                let pixels =
                    imageops::resize(&whole, width, height, FilterType::Triangle).into_raw();
                Self { width, height, pixels }
            }
            None => self,
        }
    }
}

impl fmt::Debug for Rgb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Rgb({}x{})", self.width, self.height)
    }
}

/// Decodes an image, or the first frame of an animation. Every error is on the field `image`.
pub fn decode_image(source: &ImageSource) -> Result<Rgb> {
    decode_image_within(source, MAX_PIXELS, &CancelToken::default())
}

/// Like [`decode_image`], but an image of more than `most_pixels` is made smaller by a whole factor.
/// Decoding a JPEG cannot be cancelled once it has begun.
pub fn decode_image_within(
    source: &ImageSource,
    most_pixels: u64,
    cancel: &CancelToken,
) -> Result<Rgb> {
    let decoded = decode(&bytes_of(source)?, most_pixels, cancel);
    cancel.check().and(decoded)
}

/// The size that [`decode_image_within`] gives, from the header alone.
pub fn image_size_within(source: &ImageSource, most_pixels: u64) -> Result<(u32, u32)> {
    use Orientation::{Rotate90, Rotate90FlipH, Rotate270, Rotate270FlipH};
    let (bytes, cancel) = (bytes_of(source)?, CancelToken::default());
    let (decoder, _, orientation) = open(&bytes, &cancel)?;
    let (width, height) = reduce::size(decoder.dimensions(), most_pixels);
    let is_turned = matches!(orientation, Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH);
    Ok(if is_turned { (height, width) } else { (width, height) })
}

fn bytes_of(source: &ImageSource) -> Result<Cow<'_, [u8]>> {
    source.validate()?;
    match source {
        ImageSource::File(path) => read(path).map(Cow::Owned),
        ImageSource::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
        _ => Err(invalid("this kind of source is unknown")),
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let input = Input::from_file(path).map_err(|error| error.in_field("image"))?;
    let (name, len, limit) = (path.display(), input.len(), ImageSource::MAX_BYTES);
    if len > limit as u64 {
        return Err(invalid(format!("{name} has {len} bytes, above the limit of {limit}")));
    }
    input.read_at(0, len as usize).map_err(|error| invalid(format!("{name}: {error}")))
}

fn open<'a>(
    bytes: &'a [u8],
    cancel: &'a CancelToken,
) -> Result<(impl ImageDecoder + 'a, ImageFormat, Orientation)> {
    let format = format::recognise(bytes)?;
    let mut limits = Limits::no_limits();
    limits.max_alloc = Some(MAX_DECODED_BYTES);
    let mut reader = ImageReader::with_format(Stoppable::new(bytes, cancel), format);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(|error| refusal(format, error))?;
    check_size(&decoder)?;
    // Viewers show a picture whose metadata is damaged, as it is stored.
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((decoder, format, orientation))
}

fn decode(bytes: &[u8], most_pixels: u64, cancel: &CancelToken) -> Result<Rgb> {
    let (decoder, format, orientation) = open(bytes, cancel)?;
    let decoded = DynamicImage::from_decoder(decoder).map_err(|error| refusal(format, error))?;
    let decoded = reduce::to_at_most(decoded, most_pixels, cancel)?;
    let mut image = DynamicImage::from(if decoded.has_alpha() {
        backdrop::flatten(&decoded.into_rgba8())
    } else {
        decoded.into_rgb8()
    });
    image.apply_orientation(orientation);
    Ok(Rgb { width: image.width(), height: image.height(), pixels: image.into_bytes() })
}

fn check_size(decoder: &impl ImageDecoder) -> Result<()> {
    let (width, height) = decoder.dimensions();
    let problem = match u64::from(width) * u64::from(height) {
        0 => "which is empty".into(),
        pixels if pixels > MAX_PIXELS => format!("above the limit of {MAX_PIXELS} in all"),
        _ if width.max(height) > MAX_SIDE => format!("above the limit of {MAX_SIDE} a side"),
        _ if decoder.total_bytes() > MAX_DECODED_BYTES => {
            format!("and decodes to more than the limit of {MAX_DECODED_BYTES} bytes")
        }
        _ => return Ok(()),
    };
    Err(invalid(format!("it has {width}x{height} pixels, {problem}")))
}

fn refusal(format: ImageFormat, error: ImageError) -> Error {
    let name = format::name(format);
    invalid(match error {
        // The bytes are in memory, so only their end can fail a read.
        ImageError::IoError(_) => format!("the {name} is cut short"),
        ImageError::Limits(_) => format!("the {name} is above the limit of a decoder: {error}"),
        ImageError::Unsupported(_) => format!("this kind of {name} cannot be read: {error}"),
        _ => format!("the {name} is damaged or cut short: {error}"),
    })
}

fn invalid(reason: impl ToString) -> Error {
    Error::invalid("image", reason)
}
