//! Chooses one of a file's audio tracks.

use lariat_core::{Error, Result};
use symphonia::core::formats::well_known as formats;
use symphonia::core::formats::{FormatReader, Track};

use super::input::Input;
use super::refusal::invalid;
use super::{matroska, mp4};

/// The audio track with this number, counting from 1, or else the file's default one.
pub fn choose(demuxer: &dyn FormatReader, input: &Input, number: Option<usize>) -> Result<Track> {
    let tracks = audio_tracks(demuxer);
    let first = tracks.first().ok_or_else(|| invalid("it has no audio track in a known codec"))?;
    if let Some(number) = number {
        let track = tracks.get(number.wrapping_sub(1)).map(|&track| track.clone());
        return track.ok_or_else(|| no_such_track(number, tracks.len()));
    }
    let default = match demuxer.format_info().format {
        _ if tracks.len() == 1 => None,
        formats::FORMAT_ID_MKV => {
            let defaults = matroska::default_tracks(input);
            tracks.iter().find(|track| defaults.contains(&track.id.into()))
        }
        formats::FORMAT_ID_ISOMP4 => tracks.iter().find(|track| mp4::is_enabled(input, track.id)),
        _ => None,
    };
    Ok((*default.unwrap_or(first)).clone())
}

pub fn audio_tracks(demuxer: &dyn FormatReader) -> Vec<&Track> {
    let is_audio =
        |track: &&Track| track.codec_params.as_ref().is_some_and(|codec| codec.is_audio());
    demuxer.tracks().iter().filter(is_audio).collect()
}

/// For a source that has one track only.
pub fn check_only_track(number: Option<usize>) -> Result<()> {
    number.filter(|&number| number != 1).map_or(Ok(()), |number| Err(no_such_track(number, 1)))
}

fn no_such_track(number: usize, count: usize) -> Error {
    let tracks = if count == 1 { "only one".to_owned() } else { format!("1 to {count}") };
    Error::invalid("track", format!("there is no audio track {number}; the audio has {tracks}"))
}
