//! Decodes a file into blocks of mono samples at the file's own rate.

use std::sync::LazyLock;

use lariat_core::{AudioSource, Error, Pcm, Result};
use symphonia::core::codecs::audio::AudioDecoder;
use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_OPUS};
use symphonia::core::codecs::registry::CodecRegistry;
use symphonia::core::errors::Error as CodecError;
use symphonia::core::packet::Packet;
use symphonia_adapter_libopus::OpusDecoder;

use super::container::{Container, Item, Stream};
use super::downmix::Downmix;
use super::input::Input;
use super::limits::{MAX_DURATION, check_channels};
use super::refusal::{damaged, foreign_codec, from_codec, invalid, unreadable, unsupported};
use super::signature::{self, HEAD_BYTES};
use super::tracks::check_only_track;
use super::wav_reader::WavReader;

/// Float files may exceed full scale. This only keeps later sums finite.
pub const MAX_AMPLITUDE: f32 = 65_536.0;

static CODECS: LazyLock<CodecRegistry> = LazyLock::new(|| {
    let mut codecs = CodecRegistry::new();
    symphonia::default::register_enabled_codecs(&mut codecs);
    codecs.register_audio_decoder::<OpusDecoder>();
    codecs
});

/// Timestamps that run ahead of the samples by less than this many seconds are a recorder's jitter.
const SHORTEST_GAP: f64 = 0.1;

/// What one packet gave.
#[derive(Default)]
pub struct Block {
    /// The seconds for which the container plays nothing before it.
    pub gap: f64,
    pub pcm: Pcm,
}

enum Packets {
    Wav(WavReader),
    Other(Box<Container>),
}

pub struct Decoder {
    packets: Packets,
    codec: Box<dyn AudioDecoder>,
    /// Seconds still to drop from the start.
    lead_in: f64,
    planes: Vec<Vec<f32>>,
    downmix: Downmix,
    decoded_seconds: f64,
    /// The container's time, less the seconds that have been decoded. Unknown before the first.
    clock_offset: Option<f64>,
    declared_seconds: Option<f64>,
}

impl Decoder {
    pub fn open(input: Input, track: Option<usize>) -> Result<Self> {
        let head = input.read_at(0, HEAD_BYTES).map_err(unreadable)?;
        let (declared_seconds, stream, packets) = if WavReader::recognises(&head) {
            check_only_track(track)?;
            let wav = WavReader::open(input)?;
            (
                Some(wav.seconds_left()),
                Stream { codec: wav.codec(), lead_in: 0.0 },
                Packets::Wav(wav),
            )
        } else if let Some(refusal) = signature::refusal(&head) {
            return Err(refusal);
        } else {
            let (container, stream) = Container::open(input, track)?;
            let seconds = container.seconds().map(|seconds| (seconds - stream.lead_in).max(0.0));
            (seconds, stream, Packets::Other(Box::new(container)))
        };
        Ok(Self {
            codec: codec_for(&stream).map_err(|error| packets.with_alternatives(error))?,
            packets,
            lead_in: stream.lead_in,
            planes: Vec::new(),
            downmix: Downmix::default(),
            decoded_seconds: 0.0,
            clock_offset: None,
            declared_seconds,
        })
    }

    pub fn declared_seconds(&self) -> Option<f64> {
        self.declared_seconds
    }

    /// The seconds of gaps that `declared_seconds` leaves out.
    pub fn declared_delay(&self) -> f64 {
        self.packets.container().map_or(0.0, Container::delay)
    }

    /// Reads one packet. The block is empty if that held no audio.
    pub fn next_block(&mut self) -> Result<Option<Block>> {
        let item = match &mut self.packets {
            Packets::Wav(wav) => wav.next_packet()?.map_or(Item::End, Item::Audio),
            Packets::Other(container) => container.next_item()?,
        };
        match item {
            Item::Audio(packet) => {
                let gap = self.gap_before(&packet);
                return self.decode(&packet).map(|pcm| Some(Block { gap, pcm }));
            }
            Item::End => return Ok(None),
            Item::NewStream(stream) => {
                (self.codec, self.lead_in) = (codec_for(&stream)?, stream.lead_in)
            }
            Item::Other => {}
        }
        Ok(Some(Block::default()))
    }

    fn gap_before(&mut self, packet: &Packet) -> f64 {
        let time = self.packets.container().and_then(|container| container.time_of(packet));
        let Some(time) = time else { return 0.0 };
        let offset = time + self.lead_in - self.decoded_seconds;
        let gap = offset - self.clock_offset.unwrap_or(0.0);
        let is_first = self.clock_offset.is_none();
        if gap < if is_first { 0.001 } else { SHORTEST_GAP } {
            self.clock_offset.get_or_insert(0.0);
            return 0.0;
        }
        self.clock_offset = Some(offset);
        // A capture may be stamped with the date, which is no time to wait for.
        if is_first && gap > MAX_DURATION.as_secs_f64() { 0.0 } else { gap }
    }

    fn decode(&mut self, packet: &Packet) -> Result<Pcm> {
        let decoded =
            self.codec.decode(packet).map_err(|error| from_codec(self.decoded_seconds, error))?;
        let (rate, frames) = (decoded.spec().rate(), decoded.frames());
        AudioSource::check_sample_rate(rate)?;
        check_channels(decoded.num_planes())?;
        decoded.copy_to_vecs_planar(&mut self.planes);
        for sample in self.planes.iter_mut().flatten() {
            if !sample.is_finite() {
                return Err(damaged(self.decoded_seconds, "a sample is not a finite number"));
            }
            *sample = sample.clamp(-MAX_AMPLITUDE, MAX_AMPLITUDE);
        }
        let mut samples = self.downmix.mix(&self.planes, rate);
        let dropped = frames.min((self.lead_in * f64::from(rate)).round() as usize);
        samples.drain(..dropped);
        self.lead_in -= dropped as f64 / f64::from(rate);
        self.decoded_seconds += samples.len() as f64 / f64::from(rate);
        Ok(Pcm::new(samples, rate))
    }
}

impl Packets {
    fn container(&self) -> Option<&Container> {
        if let Self::Other(container) = self { Some(container) } else { None }
    }

    /// A film often has the same sound in a second codec.
    fn with_alternatives(&self, error: Error) -> Error {
        match (error, self.container().map_or(1, Container::audio_tracks)) {
            (Error::InvalidInput { reason, .. }, tracks @ 2..) => {
                invalid(format!("{reason}, or another of its {tracks} audio tracks"))
            }
            (error, _) => error,
        }
    }
}

fn codec_for(Stream { codec, .. }: &Stream) -> Result<Box<dyn AudioDecoder>> {
    if CODECS.get_audio_decoder(codec.codec).is_none() {
        return Err(unsupported(foreign_codec(codec.codec)));
    }
    // Before the decoder sizes its buffers by them.
    codec.channels.as_ref().map_or(Ok(()), |channels| check_channels(channels.count()))?;
    codec.sample_rate.map_or(Ok(()), AudioSource::check_sample_rate)?;
    CODECS.make_audio_decoder(codec, &Default::default()).map_err(|error| {
        match (error, codec.codec) {
            (CodecError::Unsupported(_), CODEC_ID_AAC) => {
                unsupported("AAC other than mono or stereo AAC-LC")
            }
            (CodecError::Unsupported(_), CODEC_ID_OPUS) => {
                unsupported("Opus other than mono or stereo")
            }
            (error, _) => from_codec(0.0, error),
        }
    })
}
