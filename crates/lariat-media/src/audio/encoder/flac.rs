//! FLAC, by flacenc.

use flacenc::bitsink::ByteSink;
use flacenc::component::{BitRepr, Stream, StreamInfo};
use flacenc::error::{Verified, Verify};
use flacenc::source::{Fill, FrameBuf};
use lariat_core::Result;

use super::{Codec, failed};
use crate::to_s16le;

const BLOCK: usize = 2_048;

pub struct Flac {
    config: Verified<flacenc::config::Encoder>,
    info: StreamInfo,
    samples: usize,
}

fn bytes_of(part: &impl BitRepr) -> Result<Vec<u8>> {
    let mut sink = ByteSink::new();
    part.write(&mut sink).map_err(failed)?;
    Ok(sink.into_inner())
}

impl Flac {
    pub fn new(sample_rate: u32, bytes: &mut Vec<u8>) -> Result<Self> {
        let config = flacenc::config::Encoder::default()
            .into_verified()
            .map_err(|(_, error)| failed(error))?;
        let mut info = StreamInfo::new(sample_rate as usize, 1, 16).map_err(failed)?;
        // A size of 0 is one that is not known.
        info.set_block_sizes(BLOCK, BLOCK)
            .and_then(|()| info.set_frame_sizes(0, 0))
            .map_err(failed)?;
        let mut flac = Self { config, info, samples: 0 };
        bytes.extend(flac.head()?);
        Ok(flac)
    }

    fn head(&mut self) -> Result<Vec<u8>> {
        self.info.set_total_samples(self.samples);
        bytes_of(&Stream::with_stream_info(self.info.clone()))
    }
}

impl Codec for Flac {
    fn frame(&self) -> usize {
        BLOCK
    }

    fn encode(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<()> {
        for block in samples.chunks(BLOCK) {
            let mut buffer = FrameBuf::with_size(1, BLOCK).map_err(failed)?;
            buffer.fill_le_bytes(&to_s16le(block), size_of::<i16>()).map_err(failed)?;
            let frame = flacenc::encode_fixed_size_frame(
                &self.config,
                &buffer,
                self.samples / BLOCK,
                &self.info,
            );
            bytes.extend(bytes_of(&frame.map_err(failed)?)?);
            self.samples += block.len();
        }
        Ok(())
    }

    fn finish(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<Vec<u8>> {
        self.encode(samples, bytes).and_then(|()| self.head())
    }
}
