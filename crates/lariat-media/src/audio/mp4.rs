//! Reads what Symphonia does not say of an MP4 track: its edit list, and whether it is enabled.

use std::ops::Range;

use symphonia::core::io::{BufReader, ReadBytes};

use super::input::Input;

/// The boxes that are wanted come early; a fragmented file has thousands after them.
const MAX_SIBLINGS: usize = 64;
const MAX_EDITS: usize = 4_096;

/// A part of a track that is played.
pub struct Edit {
    /// Where it starts, in ticks of the track's time base.
    pub start: u64,
    /// The seconds of all the empty edits before it.
    pub delay: f64,
}

/// The first starts after the encoder's delay. There are none if the track has no edit list.
pub fn edits(input: &Input, track_id: u32) -> Option<Vec<Edit>> {
    let child = |parent, name| children(input, parent, name).next();
    let movie_header = child(child(0..input.len(), b"moov")?, b"mvhd")?;
    let ticks_per_second = f64::from(first_field(input, movie_header)?.max(1));
    let list = child(child(track(input, track_id)?, b"edts")?, b"elst")?;
    let list = input.read_at(list.start, 8 + 20 * MAX_EDITS).ok()?;
    let mut list = BufReader::new(&list);
    let is_wide = list.read_be_u32().ok()? >> 24 == 1;
    let (mut edits, mut delay) = (Vec::new(), 0.0);
    for _ in 0..list.read_be_u32().ok()?.min(MAX_EDITS as u32) {
        let mut field =
            || if is_wide { list.read_be_i64() } else { list.read_be_i32().map(i64::from) };
        let (length, start) = (field().ok()?, field().ok()?);
        // A negative start marks an empty edit.
        match u64::try_from(start) {
            Ok(start) => edits.push(Edit { start, delay }),
            Err(_) => delay += length.max(0) as f64 / ticks_per_second,
        }
        list.ignore_bytes(4).ok()?;
    }
    Some(edits)
}

/// Of the audio tracks, a muxer enables the default one only.
pub fn is_enabled(input: &Input, track_id: u32) -> bool {
    let header = track(input, track_id).and_then(|track| children(input, track, b"tkhd").next());
    let flags = header.and_then(|header| input.read_at(header.start + 3, 1).ok()?.pop());
    flags.is_some_and(|flags| flags & 1 == 1)
}

fn track(input: &Input, id: u32) -> Option<Range<u64>> {
    let movie = children(input, 0..input.len(), b"moov").next()?;
    children(input, movie, b"trak").find(|track| {
        let header = children(input, track.clone(), b"tkhd").next();
        header.and_then(|header| first_field(input, header)) == Some(id)
    })
}

/// What follows the dates in a header: a track's id, or the movie's time scale.
fn first_field(input: &Input, header: Range<u64>) -> Option<u32> {
    let header = input.read_at(header.start, 24).ok()?;
    let at = if *header.first()? == 1 { 20 } else { 12 };
    Some(u32::from_be_bytes(*header.get(at..)?.first_chunk()?))
}

/// The bodies of the boxes called `name` directly inside `parent`.
fn children(
    input: &Input,
    mut parent: Range<u64>,
    name: &[u8; 4],
) -> impl Iterator<Item = Range<u64>> {
    let next_box = move || {
        let header = input.read_at(parent.start, 16).ok().filter(|_| !parent.is_empty())?;
        let mut header = BufReader::new(&header);
        let (size, kind) = (header.read_be_u32().ok()?, header.read_quad_bytes().ok()?);
        let size = match size {
            0 => parent.end - parent.start,
            1 => header.read_be_u64().ok()?,
            size => size.into(),
        };
        let body = parent.start + header.pos()..parent.start.checked_add(size)?;
        parent.start = body.end;
        Some((kind, body))
    };
    std::iter::from_fn(next_box)
        .take(MAX_SIBLINGS)
        .filter(move |(kind, _)| kind == name)
        .map(|(_, body)| body)
}
