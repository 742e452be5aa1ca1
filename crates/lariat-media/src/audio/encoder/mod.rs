//! Encodes mono audio in a file format, as the samples arrive.

mod flac;
mod mp3;
mod opus;

use std::fmt::Display;

use lariat_core::{Error, Result};

use super::wav_writer::{header, to_s16le};

/// A way to store audio.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AudioFormat {
    /// 16-bit WAV.
    Wav,
    /// Its samples, with no header.
    Pcm,
    /// 16-bit FLAC.
    Flac,
    /// MP3 at a constant rate.
    Mp3,
    /// Opus in Ogg.
    Opus,
}

/// Each format, with the name that is also its extension, and its media type.
const FORMATS: [(AudioFormat, &str, &str); 5] = [
    (AudioFormat::Wav, "wav", "audio/wav"),
    (AudioFormat::Pcm, "pcm", "audio/pcm"),
    (AudioFormat::Flac, "flac", "audio/flac"),
    (AudioFormat::Mp3, "mp3", "audio/mpeg"),
    (AudioFormat::Opus, "opus", "audio/ogg"),
];

impl AudioFormat {
    /// The names, for an error message.
    pub const NAMES: &str = "wav, mp3, opus, flac or pcm";

    /// The format of a name or an extension.
    pub fn named(name: &str) -> Option<Self> {
        FORMATS.iter().find(|entry| entry.1.eq_ignore_ascii_case(name)).map(|entry| entry.0)
    }

    /// For a `Content-Type` header.
    pub fn media_type(self) -> &'static str {
        FORMATS.iter().find(|entry| entry.0 == self).map_or("", |entry| entry.2)
    }
}

/// Turns samples into the bytes of a file.
pub struct AudioEncoder {
    codec: Box<dyn Codec>,
    /// Samples that do not fill a frame yet.
    pending: Vec<f32>,
    bytes: Vec<u8>,
}

/// What completes a file.
pub struct Ending {
    /// Its last bytes.
    pub tail: Vec<u8>,
    /// Its first bytes again, now with the true lengths. A stream plays without this.
    pub head: Vec<u8>,
}

trait Codec: Send {
    /// It takes whole multiples of this many samples, until the end.
    fn frame(&self) -> usize {
        1
    }

    fn encode(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<()>;

    /// Encodes less than a frame, and returns the [`head`](Ending::head).
    fn finish(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<Vec<u8>>;
}

impl AudioEncoder {
    /// `rewinds` says whether the caller can go back to write the [`head`](Ending::head).
    pub fn new(format: AudioFormat, sample_rate: u32, rewinds: bool) -> Result<Self> {
        let mut bytes = Vec::new();
        let codec: Box<dyn Codec> = match format {
            AudioFormat::Wav => {
                bytes = header(sample_rate, None);
                Box::new(Uncompressed { header_rate: Some(sample_rate), written: 0 })
            }
            AudioFormat::Pcm => Box::new(Uncompressed { header_rate: None, written: 0 }),
            AudioFormat::Flac => Box::new(flac::Flac::new(sample_rate, &mut bytes)?),
            AudioFormat::Mp3 => Box::new(mp3::Mp3::new(sample_rate, rewinds)),
            AudioFormat::Opus => Box::new(opus::Opus::new(sample_rate)?),
        };
        Ok(Self { codec, pending: Vec::new(), bytes })
    }

    /// The bytes that these samples complete.
    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<u8>> {
        self.pending.extend(samples);
        let whole = self.pending.len() / self.codec.frame() * self.codec.frame();
        self.codec.encode(self.pending.drain(..whole).as_slice(), &mut self.bytes)?;
        Ok(std::mem::take(&mut self.bytes))
    }

    /// Encodes what is left.
    pub fn finish(mut self) -> Result<Ending> {
        let head = self.codec.finish(&self.pending, &mut self.bytes)?;
        Ok(Ending { tail: self.bytes, head })
    }
}

struct Uncompressed {
    header_rate: Option<u32>,
    written: u64,
}

impl Codec for Uncompressed {
    fn encode(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<()> {
        self.written += (samples.len() * size_of::<i16>()) as u64;
        bytes.extend(to_s16le(samples));
        Ok(())
    }

    fn finish(&mut self, _: &[f32], _: &mut Vec<u8>) -> Result<Vec<u8>> {
        Ok(self.header_rate.map_or_else(Vec::new, |rate| header(rate, Some(self.written))))
    }
}

fn failed(cause: impl Display) -> Error {
    Error::inference(format!("the audio could not be encoded: {cause}"))
}
