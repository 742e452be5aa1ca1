//! Notices audio that a demuxer passed over.
//!
//! Symphonia is made for playback: at damage it logs a warning and finds the next good frame.
//! A transcript would then lack words with no sign of it, so each format gets a check here.

use std::io;

use memchr::memmem;
use symphonia::core::checksum::Crc32;
use symphonia::core::formats::FormatId;
use symphonia::core::formats::well_known as formats;
use symphonia::core::io::Monitor;
use symphonia::core::packet::Packet;
use symphonia::core::units::Timestamp;

use super::input::Input;

/// Metadata that may stand between or after frames. The last two are Matroska's cues and tags.
const TAGS: [&[u8]; 6] =
    [b"ID3", b"TAG", b"APETAGEX", b"LYRICS", b"\x1c\x53\xbb\x6b", b"\x12\x54\xc3\x67"];

pub enum Integrity {
    /// MP3 and ADTS frames follow each other directly.
    Adjacent(Trail),
    /// In a Matroska file with one track, little lies between blocks.
    Blocks(Blocks),
    /// Ogg pages have checksums.
    Checksums(OggPages),
    /// FLAC frames are numbered. This is the number due next.
    Numbered(Option<Timestamp>),
    /// An index says where each packet is, or packets of other tracks lie between them.
    Unchecked,
}

impl Integrity {
    pub fn new(format: FormatId, input: Input, tracks: usize, has_length: bool) -> Self {
        match format {
            formats::FORMAT_ID_MP1
            | formats::FORMAT_ID_MP2
            | formats::FORMAT_ID_MP3
            | formats::FORMAT_ID_ADTS => Self::Adjacent(Trail::new(input)),
            formats::FORMAT_ID_MKV if tracks == 1 => Self::Blocks(Blocks {
                trail: Trail::new(input),
                has_length,
                last: None,
                usual_step: u64::MAX,
            }),
            formats::FORMAT_ID_OGG => Self::Checksums(OggPages { input, position: 0, demuxed: 0 }),
            formats::FORMAT_ID_FLAC => Self::Numbered(None),
            _ => Self::Unchecked,
        }
    }

    /// Whether nothing was lost before `packet`.
    pub fn holds_until(&mut self, packet: &Packet) -> io::Result<bool> {
        match self {
            Self::Adjacent(trail) => trail.follows_directly(&packet.data),
            Self::Blocks(blocks) => blocks.none_lost_before(packet),
            Self::Checksums(pages) => {
                pages.demuxed += packet.data.len() as u64;
                pages.are_intact_until(pages.demuxed)
            }
            Self::Numbered(due) => {
                let next = packet.pts.saturating_add(packet.block_dur());
                Ok(due.replace(next).is_none_or(|due| due == packet.pts))
            }
            Self::Unchecked => Ok(true),
        }
    }

    /// Whether nothing was lost after the last packet.
    pub fn holds_to_end(&mut self) -> io::Result<bool> {
        match self {
            Self::Blocks(blocks) if !blocks.has_length => blocks.trail.is_at_end(),
            Self::Checksums(pages) => pages.are_intact_until(u64::MAX),
            _ => Ok(true),
        }
    }
}

/// Follows the demuxer by finding each packet in the file.
pub struct Trail {
    input: Input,
    /// Where the last packet ended; zero before the first.
    position: u64,
    largest_packet: u64,
}

impl Trail {
    fn new(input: Input) -> Self {
        Self { input, position: 0, largest_packet: 0 }
    }

    /// Returns how many bytes lay before the packet.
    fn advance_past(&mut self, packet: &[u8]) -> io::Result<Option<u64>> {
        self.largest_packet = self.largest_packet.max(packet.len() as u64);
        let (mut from, mut reach) = (self.position, 64);
        while from < self.input.len() {
            if let Some(at) = memmem::find(&self.input.read_at(from, reach + packet.len())?, packet)
            {
                let start = from + at as u64;
                let gap = start - self.position;
                self.position = start + packet.len() as u64;
                return Ok(Some(gap));
            }
            from += reach as u64;
            reach = 1 << 16;
        }
        Ok(None)
    }

    fn follows_directly(&mut self, packet: &[u8]) -> io::Result<bool> {
        const ADTS_HEADER_BYTES: u64 = 9;
        let previous_end = self.position;
        match self.advance_past(packet)? {
            None => Ok(false),
            Some(gap) if previous_end == 0 || gap <= ADTS_HEADER_BYTES => Ok(true),
            Some(_) => {
                // Where two files were joined, the second starts with a tag or a header frame.
                let gap = self.input.read_at(previous_end, 48)?;
                let has = |marker| memmem::find(&gap, marker).is_some();
                Ok(is_tag(&gap) || has(b"Xing") || has(b"Info") || has(b"VBRI"))
            }
        }
    }

    /// Allows for one last packet that was cut off when the recording stopped.
    fn is_at_end(&self) -> io::Result<bool> {
        let left = self.input.len().saturating_sub(self.position);
        Ok(left <= 2 * self.largest_packet + 64 || is_tag(&self.input.read_at(self.position, 8)?))
    }
}

/// Finds Matroska blocks that damage has disguised as unknown elements.
pub struct Blocks {
    trail: Trail,
    has_length: bool,
    last: Option<Timestamp>,
    usual_step: u64,
}

impl Blocks {
    /// A recorder may skip time, and a muxer may leave spare bytes. Only lost blocks do both.
    fn none_lost_before(&mut self, packet: &Packet) -> io::Result<bool> {
        const CLUSTER_AND_BLOCK_HEADER_BYTES: u64 = 80;
        let Some(gap) = self.trail.advance_past(&packet.data)? else { return Ok(false) };
        let step = self.last.replace(packet.pts).map_or(0, |last| packet.pts.abs_delta(last).get());
        let skips_time = step > self.usual_step.saturating_add(self.usual_step / 2);
        if step > 0 {
            self.usual_step = step;
        }
        Ok(!skips_time || gap <= CLUSTER_AND_BLOCK_HEADER_BYTES)
    }
}

/// Verifies Ogg pages at the demuxer's pace.
pub struct OggPages {
    input: Input,
    position: u64,
    demuxed: u64,
}

impl OggPages {
    fn are_intact_until(&mut self, end: u64) -> io::Result<bool> {
        const HEADER_BYTES: usize = 27;
        while self.position < end {
            let head = self.input.read_at(self.position, HEADER_BYTES + 255)?;
            let Some((header, sizes)) = head.split_at_checked(HEADER_BYTES) else { break };
            if !header.starts_with(b"OggS") {
                return Ok(is_tag(header));
            }
            let segments = usize::from(header[26]);
            let body: usize = sizes.iter().take(segments).map(|&size| usize::from(size)).sum();
            let length = HEADER_BYTES + segments + body;
            let mut page = self.input.read_at(self.position, length)?;
            if page.len() < length {
                // The recording stopped in this page, unless a wrong size hides later ones.
                return Ok(memmem::find(&page[HEADER_BYTES..], b"OggS").is_none());
            }
            page[22..26].fill(0);
            let mut checksum = Crc32::new(0);
            checksum.process_buf_bytes(&page);
            if checksum.crc().to_le_bytes() != header[22..26] {
                return Ok(false);
            }
            self.position += length as u64;
        }
        Ok(true)
    }
}

fn is_tag(bytes: &[u8]) -> bool {
    TAGS.iter().any(|tag| bytes.starts_with(tag))
}
