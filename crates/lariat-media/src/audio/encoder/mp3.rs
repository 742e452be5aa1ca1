//! MP3, by rusty_mp3. LAME is under the LGPL.

use lariat_core::Result;
use rusty_mp3::{Mp3Encoder, Mp3EncoderConfig};

use super::{Codec, failed};

const KILOBITS_A_SECOND: u32 = 64;

pub struct Mp3 {
    encoder: Mp3Encoder,
    sample_rate: u32,
    /// The first frame is a tag with the length, which is wrong unless it is written again.
    keeps_tag: bool,
    frames: usize,
}

impl Mp3 {
    pub fn new(sample_rate: u32, keeps_tag: bool) -> Self {
        let config = Mp3EncoderConfig { bitrate_kbps: KILOBITS_A_SECOND, vbr_quality: None };
        Self { encoder: Mp3Encoder::new(config), sample_rate, keeps_tag, frames: 0 }
    }

    fn drain(&mut self, bytes: &mut Vec<u8>) {
        while let Ok(frame) = self.encoder.next_packet() {
            if self.keeps_tag || self.frames > 0 {
                bytes.extend(frame);
            }
            self.frames += 1;
        }
    }
}

impl Codec for Mp3 {
    fn encode(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<()> {
        self.encoder.push_pcm_f32(samples, 1, self.sample_rate).map_err(failed)?;
        self.drain(bytes);
        Ok(())
    }

    fn finish(&mut self, _: &[f32], bytes: &mut Vec<u8>) -> Result<Vec<u8>> {
        self.encoder.finish();
        self.drain(bytes);
        Ok(self.encoder.lame_tag_frame().filter(|_| self.keeps_tag).unwrap_or_default().into())
    }
}
