//! Splits a WAV file into packets.
//!
//! Symphonia's own reader trusts the lengths in the header, which recorders leave unset or stale.
//! It also reads no RF64, and only as many channels as there are named speaker positions.

use std::ops::Range;

use lariat_core::{AudioSource, Result};
use symphonia::core::audio::Channels;
use symphonia::core::codecs::audio::well_known as codecs;
use symphonia::core::codecs::audio::{AudioCodecId, AudioCodecParameters};
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

use super::input::Input;
use super::limits::check_channels;
use super::refusal::{damaged, unreadable, unsupported, zero_samples};

const FRAMES_PER_PACKET: u64 = 1024;
/// Real files have a handful. Without a limit, a file of zeros is walked 8 bytes at a time.
const MAX_CHUNKS: usize = 1024;

pub struct WavReader {
    input: Input,
    layout: Layout,
    unread: Range<u64>,
}

/// What the `fmt ` chunk says. A block is one frame, except in ADPCM.
struct Layout {
    codec: AudioCodecId,
    channels: u16,
    sample_rate: u32,
    block_bytes: u64,
    block_frames: u64,
}

impl WavReader {
    pub fn recognises(head: &[u8]) -> bool {
        matches!(head.get(..4), Some(b"RIFF" | b"RF64" | b"BW64"))
            && head.get(8..12) == Some(b"WAVE")
    }

    pub fn open(input: Input) -> Result<Self> {
        let (mut layout, mut long_length) = (None, None);
        let mut position = 12;
        for _ in 0..MAX_CHUNKS {
            let chunk = input.read_at(position, 48).map_err(unreadable)?;
            let Some((id, length)) = chunk_header(&chunk) else { break };
            let (start, body) = (position + 8, &chunk[8..]);
            match &id {
                b"fmt " => layout = Some(Layout::parse(body)?),
                b"ds64" => long_length = field(body, 8).map(u64::from_le_bytes),
                b"data" => {
                    let Some(layout) = layout else { break };
                    let unread = start..data_end(&input, start, long_length.unwrap_or(length))?;
                    let reader = Self { input, layout, unread };
                    return if reader.blocks_left() == 0 {
                        Err(zero_samples())
                    } else {
                        Ok(reader)
                    };
                }
                _ => {}
            }
            position = start + length.next_multiple_of(2);
        }
        Err(damaged(0.0, "the WAV header is incomplete"))
    }

    pub fn codec(&self) -> AudioCodecParameters {
        let mut codec = AudioCodecParameters::new();
        codec
            .for_codec(self.layout.codec)
            .with_sample_rate(self.layout.sample_rate)
            .with_channels(Channels::Discrete(self.layout.channels))
            .with_frames_per_block(self.layout.block_frames)
            .with_max_frames_per_packet(self.layout.block_frames.max(FRAMES_PER_PACKET));
        codec
    }

    pub fn seconds_left(&self) -> f64 {
        (self.blocks_left() * self.layout.block_frames) as f64 / f64::from(self.layout.sample_rate)
    }

    pub fn next_packet(&mut self) -> Result<Option<Packet>> {
        let Layout { block_bytes, block_frames, .. } = self.layout;
        let blocks =
            self.blocks_left().min(FRAMES_PER_PACKET / block_frames.min(FRAMES_PER_PACKET));
        if blocks == 0 {
            return Ok(None);
        }
        let count = (blocks * block_bytes) as usize;
        let bytes = self.input.read_at(self.unread.start, count).map_err(unreadable)?;
        if bytes.len() < count {
            return Err(unreadable(std::io::Error::other("the file shrank while it was open")));
        }
        self.unread.start += count as u64;
        Ok(Some(Packet::new(0, Timestamp::ZERO, (blocks * block_frames).into(), bytes)))
    }

    fn blocks_left(&self) -> u64 {
        self.unread.end.saturating_sub(self.unread.start) / self.layout.block_bytes
    }
}

impl Layout {
    fn parse(body: &[u8]) -> Result<Self> {
        const EXTENSIBLE: u16 = 0xfffe;
        let malformed = || damaged(0.0, "the WAV format chunk is malformed");
        let word = |at| field(body, at).map(u16::from_le_bytes).ok_or_else(malformed);
        let tag = if word(0)? == EXTENSIBLE { word(24)? } else { word(0)? };
        let (channels, block_align, bits) = (word(2)?, u64::from(word(12)?), word(14)?);
        let sample_rate = field(body, 4).map(u32::from_le_bytes).ok_or_else(malformed)?;
        check_channels(channels.into())?;
        AudioSource::check_sample_rate(sample_rate)?;

        // Depths such as 12 and 20 bits fill the top of a wider sample, so they read as that.
        let channel_bytes = block_align / u64::from(channels);
        let needed = u64::from(bits.div_ceil(8));
        let width = if (tag, needed, channel_bytes) == (1, 3, 4) { 4 } else { needed };
        let plain = |codec| (codec, width * u64::from(channels), 1);
        // An ADPCM block has a header for each channel, which holds samples too, then 4-bit codes.
        let adpcm = |codec, header_bytes, header_frames| {
            let codes = channel_bytes.checked_sub(header_bytes).ok_or_else(malformed);
            codes.map(|bytes| (codec, block_align, bytes * 2 + header_frames))
        };
        let (codec, block_bytes, block_frames) = match (tag, width) {
            (1, 1) => plain(codecs::CODEC_ID_PCM_U8),
            (1, 2) => plain(codecs::CODEC_ID_PCM_S16LE),
            (1, 3) => plain(codecs::CODEC_ID_PCM_S24LE),
            (1, 4) => plain(codecs::CODEC_ID_PCM_S32LE),
            (3, 4) => plain(codecs::CODEC_ID_PCM_F32LE),
            (3, 8) => plain(codecs::CODEC_ID_PCM_F64LE),
            (6, 1) => plain(codecs::CODEC_ID_PCM_ALAW),
            (7, 1) => plain(codecs::CODEC_ID_PCM_MULAW),
            (2, _) if bits == 4 => adpcm(codecs::CODEC_ID_ADPCM_MS, 7, 2)?,
            (0x11, _) if bits == 4 => adpcm(codecs::CODEC_ID_ADPCM_IMA_WAV, 4, 1)?,
            (0x31, _) => return Err(unsupported("GSM in WAV")),
            (0x45 | 0x64, _) => return Err(unsupported("G.726 in WAV")),
            (0x50 | 0x55, _) => return Err(unsupported("MPEG audio in WAV")),
            (0x65 | 0x28f, _) => return Err(unsupported("G.722 in WAV")),
            _ => return Err(unsupported(format!("WAV format {tag:#06x} with {bits} bits"))),
        };
        Ok(Self { codec, channels, sample_rate, block_bytes, block_frames })
    }
}

/// Believes the declared length only if a chunk or a tag follows. Otherwise the rest is audio.
fn data_end(input: &Input, start: u64, declared: u64) -> Result<u64> {
    let end = start.saturating_add(declared).min(input.len());
    // Writers disagree on whether an odd length is padded.
    for next in [end, end + declared % 2] {
        let following = input.read_at(next, 8).map_err(unreadable)?;
        let is_metadata = chunk_header(&following).is_none_or(|(id, length)| {
            let is_name = id.iter().all(|byte| (b' '..=b'~').contains(byte));
            let is_tag =
                matches!(&id, b"LIST" | b"APET" | [b'I', b'D', b'3', _] | [b'T', b'A', b'G', _]);
            is_tag || (is_name && next + 8 + length <= input.len())
        });
        if is_metadata {
            return Ok(end);
        }
    }
    Ok(input.len())
}

fn chunk_header(bytes: &[u8]) -> Option<([u8; 4], u64)> {
    Some((field(bytes, 0)?, u32::from_le_bytes(field(bytes, 4)?).into()))
}

fn field<const N: usize>(bytes: &[u8], at: usize) -> Option<[u8; N]> {
    bytes.get(at..)?.first_chunk().copied()
}
