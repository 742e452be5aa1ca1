//! Encodes mono audio as 16-bit WAV or raw PCM.

use std::io::{self, Seek, SeekFrom, Write};

use lariat_core::Pcm;

const HEADER_BYTES: u32 = 44;
/// The length that readers take to mean "until the end of the stream".
const UNSET: u32 = u32::MAX;

/// Writes 16-bit mono WAV as the samples arrive.
///
/// The lengths stay unset until [`finish`](Self::finish), so an interrupted file still plays.
pub struct WavWriter<W> {
    output: W,
    sample_rate: u32,
    data_bytes: u64,
    /// Where the header is and how to get there, if the output can seek.
    rewind: Option<(u64, SeekFn<W>)>,
}

type SeekFn<W> = fn(&mut W, SeekFrom) -> io::Result<u64>;

impl<W: Write> WavWriter<W> {
    /// Writes a header whose lengths stay unset, as on a pipe.
    pub fn streaming(mut output: W, sample_rate: u32) -> io::Result<Self> {
        output.write_all(&header(sample_rate, None))?;
        Ok(Self { output, sample_rate, data_bytes: 0, rewind: None })
    }

    /// Writes a header whose lengths `finish` fills in. A file that is really a pipe is streamed.
    pub fn seekable(mut output: W, sample_rate: u32) -> io::Result<Self>
    where
        W: Seek,
    {
        let rewind = match output.stream_position() {
            Ok(start) => Some((start, W::seek as SeekFn<W>)),
            Err(error) if error.kind() == io::ErrorKind::NotSeekable => None,
            Err(error) => return Err(error),
        };
        Ok(Self { rewind, ..Self::streaming(output, sample_rate)? })
    }

    /// Appends samples and flushes them, so that a player on a pipe has them at once.
    pub fn write(&mut self, samples: &[f32]) -> io::Result<()> {
        let bytes = to_s16le(samples);
        self.output.write_all(&bytes)?;
        self.data_bytes += bytes.len() as u64;
        self.output.flush()
    }

    /// Completes the file and returns the output, positioned at its end.
    pub fn finish(mut self) -> io::Result<W> {
        if let Some((start, seek)) = self.rewind {
            seek(&mut self.output, SeekFrom::Start(start))?;
            self.output.write_all(&header(self.sample_rate, Some(self.data_bytes)))?;
            seek(
                &mut self.output,
                SeekFrom::Start(start + u64::from(HEADER_BYTES) + self.data_bytes),
            )?;
        }
        self.output.flush()?;
        Ok(self.output)
    }
}

/// A whole 16-bit mono WAV file.
pub fn to_wav(pcm: &Pcm) -> Vec<u8> {
    let data = to_s16le(&pcm.samples);
    [header(pcm.sample_rate, Some(data.len() as u64)), data].concat()
}

/// Raw little-endian 16-bit samples. Values beyond full scale are clipped, and NaN becomes 0.
pub fn to_s16le(samples: &[f32]) -> Vec<u8> {
    samples.iter().flat_map(|sample| ((sample * 32768.0).round() as i16).to_le_bytes()).collect()
}

/// The samples that [`to_s16le`] stands for.
pub fn from_s16le(pairs: &[[u8; 2]]) -> Vec<f32> {
    pairs.iter().map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32768.0).collect()
}

/// A length that is unknown, or too large for its field, is left unset.
pub(super) fn header(sample_rate: u32, data_bytes: Option<u64>) -> Vec<u8> {
    let data_bytes = data_bytes.and_then(|bytes| u32::try_from(bytes).ok()).unwrap_or(UNSET);
    let (format_bytes, integer_pcm, channels, frame_bytes, bits) = (16u32, 1u16, 1u16, 2u16, 16u16);
    [
        b"RIFF".as_slice(),
        &data_bytes.saturating_add(HEADER_BYTES - 8).to_le_bytes(),
        b"WAVEfmt ",
        &format_bytes.to_le_bytes(),
        &integer_pcm.to_le_bytes(),
        &channels.to_le_bytes(),
        &sample_rate.to_le_bytes(),
        &sample_rate.saturating_mul(frame_bytes.into()).to_le_bytes(),
        &frame_bytes.to_le_bytes(),
        &bits.to_le_bytes(),
        b"data",
        &data_bytes.to_le_bytes(),
    ]
    .concat()
}
