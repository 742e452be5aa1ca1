//! Takes the packets of one audio track out of a container other than WAV.

use lariat_core::Result;
use symphonia::core::codecs::audio::AudioCodecParameters;
use symphonia::core::codecs::audio::well_known::CODEC_ID_OPUS;
use symphonia::core::errors::Error as CodecError;
use symphonia::core::formats::probe::Hint;
use symphonia::core::formats::well_known as formats;
use symphonia::core::formats::{FormatId, FormatReader, Track};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use symphonia::core::units::{Duration as Ticks, TimeBase};

use super::input::Input;
use super::integrity::Integrity;
use super::mp4::{self, Edit};
use super::refusal::{damaged, from_codec, is_end_of_file, not_audio, unreadable};
use super::tracks;

/// Opus always decodes at this rate, whatever the container says was recorded.
const OPUS_RATE: u32 = 48_000;

/// One step through a container.
pub enum Item {
    Audio(Packet),
    /// A packet of another track, such as video.
    Other,
    /// A chained Ogg file goes on with a new stream, which needs a new decoder.
    NewStream(Stream),
    End,
}

/// What a decoder needs to know.
pub struct Stream {
    pub codec: AudioCodecParameters,
    /// Seconds at the start that the encoder added and the decoder does not remove.
    pub lead_in: f64,
}

pub struct Container {
    demuxer: Box<dyn FormatReader>,
    input: Input,
    track: Track,
    wanted_track: Option<usize>,
    edits: Vec<Edit>,
    integrity: Integrity,
    /// Seconds of the current stream that have been read.
    reached: f64,
    padding_left: u64,
}

impl Container {
    pub fn open(input: Input, wanted_track: Option<usize>) -> Result<(Self, Stream)> {
        let bytes = MediaSourceStream::new(Box::new(input.clone()), Default::default());
        let demuxer = symphonia::default::get_probe()
            .probe(&Hint::new(), bytes, Default::default(), Default::default())
            .map_err(|error| match error {
                // Only the wording tells an unknown format from a known one with an unknown part.
                // The test of an HTML page fails if it changes.
                CodecError::Unsupported(reason) if reason.contains("probe") => not_audio(),
                other => from_codec(0.0, other),
            })?;
        let track = tracks::choose(demuxer.as_ref(), &input, wanted_track)?;
        let is_mp4 = demuxer.format_info().format == formats::FORMAT_ID_ISOMP4;
        let edits = is_mp4.then(|| mp4::edits(&input, track.id)).flatten().unwrap_or_default();
        let padding_left = track.padding.unwrap_or(0).into();
        let mut container = Self {
            demuxer,
            input,
            track,
            wanted_track,
            edits,
            integrity: Integrity::Unchecked,
            reached: 0.0,
            padding_left,
        };
        let (tracks, has_length) =
            (container.demuxer.tracks().len(), container.seconds().is_some());
        container.integrity =
            Integrity::new(container.format(), container.input.clone(), tracks, has_length);
        let stream = container.stream()?;
        Ok((container, stream))
    }

    /// The length that the container declares. Symphonia's estimates from the bit rate do not count.
    pub fn seconds(&self) -> Option<f64> {
        let media = self.demuxer.media_info();
        let seconds = match self.format() {
            formats::FORMAT_ID_ADTS => return None,
            _ if self.is_mpeg() && self.track.delay.is_none() => return None,
            formats::FORMAT_ID_MKV => media.duration?.get() as f64 * tick(media.time_base?),
            _ => self.track.duration?.get() as f64 * tick(self.track.time_base?),
        };
        (seconds > 0.0).then_some(seconds)
    }

    /// The second at which a player would play `packet`, in a container that can also hold video.
    pub fn time_of(&self, packet: &Packet) -> Option<f64> {
        let (ticks, tick) = (packet.pts.get(), tick(self.track.time_base?));
        let begun = self.edits.iter().take_while(|edit| edit.start as i64 <= ticks).last();
        let delay = begun.or(self.edits.first()).map_or(0.0, |edit| edit.delay);
        let skipped = self.edits.first().map_or(0, |first| first.start);
        let has_clock =
            [formats::FORMAT_ID_MKV, formats::FORMAT_ID_ISOMP4].contains(&self.format());
        has_clock.then_some(delay + (ticks as f64 - skipped as f64) * tick)
    }

    /// The seconds that an edit list holds the track back by, which its own length leaves out.
    pub fn delay(&self) -> f64 {
        self.edits.last().map_or(0.0, |edit| edit.delay)
    }

    pub fn audio_tracks(&self) -> usize {
        tracks::audio_tracks(self.demuxer.as_ref()).len()
    }

    pub fn next_item(&mut self) -> Result<Item> {
        match self.demuxer.next_packet() {
            Ok(Some(packet)) if packet.track_id == self.track.id => {
                self.admit(packet).map(Item::Audio)
            }
            Ok(Some(_)) => Ok(Item::Other),
            Ok(None) => self.end(),
            Err(error) if is_end_of_file(&error) => self.end(),
            Err(CodecError::ResetRequired) => {
                self.track = tracks::choose(self.demuxer.as_ref(), &self.input, self.wanted_track)?;
                self.reached = 0.0;
                self.stream().map(Item::NewStream)
            }
            Err(error) => Err(from_codec(self.reached, error)),
        }
    }

    fn admit(&mut self, mut packet: Packet) -> Result<Packet> {
        if !self.integrity.holds_until(&packet).map_err(unreadable)? {
            return Err(damaged(self.reached, "some of the audio is unreadable"));
        }
        if self.is_mpeg() {
            // Symphonia trims all that lies past the expected length, which is too short for joined
            // files and for variable bit rates without a header. Only declared padding may go.
            let padding = packet.trim_end.get().min(self.padding_left);
            self.padding_left -= padding;
            packet.trim_end = Ticks::new(padding);
        }
        let tick = self.track.time_base.map_or(0.0, tick);
        // Matroska packets need not have a duration, and Ogg streams need not start at zero.
        let start = match self.format() {
            formats::FORMAT_ID_MKV => packet.pts.get() as f64 * tick,
            _ => self.reached,
        };
        self.reached = start + packet.block_dur().get() as f64 * tick;
        Ok(packet)
    }

    fn end(&mut self) -> Result<Item> {
        if !self.integrity.holds_to_end().map_err(unreadable)? {
            return Err(damaged(self.reached, "the rest is unreadable"));
        }
        let slack = match self.format() {
            // The declared length is that of the longest track, which may be the video.
            formats::FORMAT_ID_MKV if self.demuxer.tracks().len() > 1 => f64::INFINITY,
            // These lengths come from timestamps, which may run ahead of the samples.
            formats::FORMAT_ID_MKV | formats::FORMAT_ID_ISOMP4 => 0.25,
            // The length is read from the last page, so it says nothing that the checksums do not.
            formats::FORMAT_ID_OGG => f64::INFINITY,
            _ => 0.05,
        };
        match self.seconds() {
            Some(declared) if declared - self.reached > slack => {
                Err(damaged(self.reached, format!("it should last {declared:.1} s")))
            }
            _ => Ok(Item::End),
        }
    }

    fn stream(&self) -> Result<Stream> {
        let codec = self.track.codec_params.as_ref().and_then(|codec| codec.audio());
        let mut codec = codec.ok_or_else(not_audio)?.clone();
        let is_mp4 = self.format() == formats::FORMAT_ID_ISOMP4;
        let mut lead_in = 0.0;
        if codec.codec == CODEC_ID_OPUS {
            codec.sample_rate = Some(OPUS_RATE);
            // Taken from the decoder, which would skip within the first packet only.
            if let Some(&[first, second]) =
                codec.extra_data.take().as_ref().and_then(|head| head.get(10..12))
            {
                let pre_skip =
                    u16::from_le_bytes(if is_mp4 { [second, first] } else { [first, second] });
                lead_in = f64::from(pre_skip) / f64::from(OPUS_RATE);
            }
        }
        if let (Some(first), Some(time_base)) = (self.edits.first(), self.track.time_base) {
            lead_in = lead_in.max(first.start as f64 * tick(time_base));
        }
        Ok(Stream { codec, lead_in })
    }

    fn format(&self) -> FormatId {
        self.demuxer.format_info().format
    }

    fn is_mpeg(&self) -> bool {
        [formats::FORMAT_ID_MP1, formats::FORMAT_ID_MP2, formats::FORMAT_ID_MP3]
            .contains(&self.format())
    }
}

fn tick(time_base: TimeBase) -> f64 {
    f64::from(time_base.numer.get()) / f64::from(time_base.denom.get())
}
