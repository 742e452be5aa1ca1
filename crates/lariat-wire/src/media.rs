//! Images and sounds, which a request names by a path or by the index of a buffer.

use std::path::PathBuf;

use lariat::{AudioSource, Error, ImageSource, Pcm, Result};
use schemars::JsonSchema;
use serde::Deserialize;

/// An image or a sound. It has either a path or a buffer.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Media {
    /// A file.
    path: Option<PathBuf>,
    /// The index of a buffer that was passed with the call.
    buffer: Option<usize>,
    /// Says that the buffer holds mono 32-bit floats at this rate, and not the content of a file.
    sample_rate: Option<u32>,
}

/// The buffers of one request. Each must be used, and only once.
pub struct Buffers<'a>(Vec<Option<&'a [u8]>>);

impl<'a> Buffers<'a> {
    pub fn new(buffers: Vec<&'a [u8]>) -> Self {
        Self(buffers.into_iter().map(Some).collect())
    }

    pub fn image(&mut self, field: &str, media: Media) -> Result<ImageSource> {
        match (media.path, media.buffer, media.sample_rate) {
            (Some(path), None, None) => Ok(path.into()),
            (None, Some(index), None) => {
                Ok(self.take(field, index, ImageSource::MAX_BYTES)?.into())
            }
            _ => Err(Error::invalid(field, "give either a path or a buffer")),
        }
    }

    pub fn audio(&mut self, field: &str, media: Media) -> Result<AudioSource> {
        match (media.path, media.buffer, media.sample_rate) {
            (Some(path), None, None) => Ok(path.into()),
            (None, Some(index), None) => {
                Ok(self.take(field, index, AudioSource::MAX_BYTES)?.into())
            }
            (None, Some(index), Some(rate)) => {
                Ok(Pcm::new(self.samples(field, index)?, rate).into())
            }
            _ => Err(Error::invalid(field, "give a path, a buffer, or a buffer and a sample_rate")),
        }
    }

    pub fn samples(&mut self, field: &str, index: usize) -> Result<Vec<f32>> {
        match self.take(field, index, AudioSource::MAX_BYTES)?.as_chunks() {
            (samples, []) => Ok(samples.iter().copied().map(f32::from_ne_bytes).collect()),
            _ => Err(Error::invalid(field, "its length is not a whole number of floats")),
        }
    }

    pub fn finish(&self) -> Result<()> {
        self.0.iter().position(Option::is_some).map_or(Ok(()), |index| {
            Err(Error::invalid(format!("buffers[{index}]"), "the request does not name it"))
        })
    }

    fn take(&mut self, field: &str, index: usize, most: usize) -> Result<&'a [u8]> {
        let refuse = |reason: &str| Err(Error::invalid(field, format!("buffer {index} {reason}")));
        match self.0.get_mut(index).map(Option::take) {
            None => refuse("was not passed"),
            Some(None) => refuse("is named twice"),
            Some(Some(bytes)) if bytes.len() > most => {
                refuse(&format!("is above the limit of {most} bytes"))
            }
            Some(Some(bytes)) => Ok(bytes),
        }
    }
}
