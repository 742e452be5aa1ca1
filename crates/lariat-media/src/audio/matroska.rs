//! Finds the default tracks of a Matroska file.
//!
//! A track is a default one unless it says otherwise, and muxers leave that unsaid. Symphonia takes
//! a missing flag for "no".

use std::ops::Range;

use super::input::Input;

const SEGMENT: u64 = 0x1853_8067;
const TRACKS: u64 = 0x1654_AE6B;
const TRACK_ENTRY: u64 = 0xAE;
const TRACK_NUMBER: u64 = 0xD7;
const FLAG_DEFAULT: u64 = 0x88;
/// The tracks come early, and thousands of clusters after them.
const MAX_SIBLINGS: usize = 256;

/// The numbers of the tracks that have the default flag.
pub fn default_tracks(input: &Input) -> Vec<u64> {
    let child = |parent, id| children(input, parent, id).next();
    let number_in = |entry, id| {
        let body: Range<u64> = child(entry, id).filter(|body| !body.is_empty())?;
        let bytes = input.read_at(body.start, (body.end - body.start).min(8) as usize);
        bytes.ok().map(|bytes| big_endian(&bytes))
    };
    let tracks = child(0..input.len(), SEGMENT).and_then(|segment| child(segment, TRACKS));
    let entries = children(input, tracks.unwrap_or_default(), TRACK_ENTRY);
    let defaults = entries.filter(|entry| number_in(entry.clone(), FLAG_DEFAULT) != Some(0));
    defaults.filter_map(|entry| number_in(entry, TRACK_NUMBER)).collect()
}

/// The bodies of the elements with this `id` directly inside `parent`.
fn children(input: &Input, mut parent: Range<u64>, id: u64) -> impl Iterator<Item = Range<u64>> {
    let next_element = move || {
        let header = input.read_at(parent.start, 16).ok().filter(|_| !parent.is_empty())?;
        let kind = variable_integer(&header)?;
        let size = variable_integer(&header[kind.len()..])?;
        let start = parent.start + (kind.len() + size.len()) as u64;
        // The first bit that is set gives the length. An unknown size has all bits set.
        let length = big_endian(size) & ((1 << (7 * size.len())) - 1);
        let is_unknown = length.count_ones() as usize == 7 * size.len();
        parent.start = if is_unknown { parent.end } else { parent.end.min(start + length) };
        Some((big_endian(kind), start..parent.start))
    };
    let elements = std::iter::from_fn(next_element).take(MAX_SIBLINGS);
    elements.filter(move |(kind, _)| *kind == id).map(|(_, body)| body)
}

fn variable_integer(bytes: &[u8]) -> Option<&[u8]> {
    bytes.get(..=bytes.first().filter(|&&first| first != 0)?.leading_zeros() as usize)
}

fn big_endian(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
