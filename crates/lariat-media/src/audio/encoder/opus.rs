//! Opus by libopus, in Ogg as RFC 7845 has it.

use lariat_core::Result;
use ogg::writing::{PacketWriteEndInfo as Boundary, PacketWriter};
use opusic_c::{Application, Bitrate, Channels, Encoder, SampleRate};

use super::{Codec, failed};

const BITS_A_SECOND: u32 = 40_000;
const FRAMES_A_SECOND: u32 = 50;
/// Positions in the stream are counted at this rate, whatever the audio's is.
const CLOCK_RATE: u32 = 48_000;
const LARGEST_PACKET: usize = 1_500;
const SERIAL: u32 = 1;

pub struct Opus {
    encoder: Encoder,
    pages: PacketWriter<'static, Vec<u8>>,
    sample_rate: u32,
    /// The samples by which the output is late.
    delay: usize,
    encoded: usize,
}

fn refused(code: opusic_c::ErrorCode) -> lariat_core::Error {
    failed(code.message())
}

impl Opus {
    pub fn new(sample_rate: u32) -> Result<Self> {
        let rate = match sample_rate {
            16_000 => SampleRate::Hz16000,
            24_000 => SampleRate::Hz24000,
            48_000 => SampleRate::Hz48000,
            _ => return Err(failed(format!("Opus has no rate of {sample_rate} Hz"))),
        };
        let mut encoder =
            Encoder::new(Channels::Mono, rate, Application::Audio).map_err(refused)?;
        encoder.set_bitrate(Bitrate::Value(BITS_A_SECOND)).map_err(refused)?;
        let delay = encoder.get_look_ahead().map_err(refused)? as usize;
        let mut opus =
            Self { encoder, pages: PacketWriter::new(Vec::new()), sample_rate, delay, encoded: 0 };
        let (version_and_channels, skipped, gain_and_mapping) =
            ([1, 1], opus.position(delay) as u16, [0; 3]);
        let head = [
            b"OpusHead".as_slice(),
            &version_and_channels,
            &skipped.to_le_bytes(),
            &sample_rate.to_le_bytes(),
            &gain_and_mapping,
        ];
        // The vendor's name with its length, and a count of no comments.
        let tags = b"OpusTags\x06\0\0\0Lariat\0\0\0\0";
        for packet in [head.concat(), tags.to_vec()] {
            opus.pages.write_packet(packet, SERIAL, Boundary::EndPage, 0).map_err(failed)?;
        }
        Ok(opus)
    }

    fn position(&self, samples: usize) -> u64 {
        samples as u64 * u64::from(CLOCK_RATE / self.sample_rate)
    }

    /// No position is beyond `end`, which is how a player knows to cut the padding off.
    fn write(
        &mut self,
        samples: &[f32],
        last: Boundary,
        end: usize,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let count = samples.len() / self.frame();
        for (index, frame) in samples.chunks(self.frame()).enumerate() {
            let mut packet = vec![0; LARGEST_PACKET];
            let length = self.encoder.encode_float_to_slice(frame, &mut packet).map_err(refused)?;
            packet.truncate(length);
            self.encoded += frame.len();
            let boundary = if index + 1 == count { last } else { Boundary::NormalPacket };
            self.pages
                .write_packet(packet, SERIAL, boundary, self.position(self.encoded.min(end)))
                .map_err(failed)?;
        }
        bytes.append(self.pages.inner_mut());
        Ok(())
    }
}

impl Codec for Opus {
    fn frame(&self) -> usize {
        (self.sample_rate / FRAMES_A_SECOND) as usize
    }

    fn encode(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<()> {
        self.write(samples, Boundary::EndPage, usize::MAX, bytes)
    }

    fn finish(&mut self, samples: &[f32], bytes: &mut Vec<u8>) -> Result<Vec<u8>> {
        let (mut padded, length) = (samples.to_vec(), samples.len() + self.delay);
        padded.resize(length.next_multiple_of(self.frame()), 0.0);
        self.write(&padded, Boundary::EndStream, self.encoded + length, bytes).map(|()| Vec::new())
    }
}
