//! Finds where an MP4 track's audio starts, after the encoder's delay. Symphonia does not say.

use std::ops::Range;

use symphonia::core::io::{BufReader, ReadBytes};

use super::input::Input;

/// The boxes that are wanted come early; a fragmented file has thousands after them.
const MAX_SIBLINGS: usize = 64;

/// The start in ticks of the track's time base, if the track has an edit list.
pub fn start_of_track(input: &Input, track_id: u32) -> Option<u64> {
    let child = |parent, name| children(input, parent, name).next();
    let movie = child(0..input.len(), b"moov")?;
    let track = children(input, movie, b"trak").find(|track| {
        child(track.clone(), b"tkhd").and_then(|header| id_in(input, header)) == Some(track_id)
    })?;
    let list = input.read_at(child(child(track, b"edts")?, b"elst")?.start, 48).ok()?;
    let mut list = BufReader::new(&list);
    let is_wide = list.read_be_u32().ok()? >> 24 == 1;
    for _ in 0..list.read_be_u32().ok()? {
        list.ignore_bytes(if is_wide { 8 } else { 4 }).ok()?;
        let start = if is_wide { list.read_be_i64() } else { list.read_be_i32().map(i64::from) };
        // A negative start marks an empty edit, which only delays the track.
        if let Ok(start) = u64::try_from(start.ok()?) {
            return Some(start);
        }
        list.ignore_bytes(4).ok()?;
    }
    None
}

fn id_in(input: &Input, track_header: Range<u64>) -> Option<u32> {
    let header = input.read_at(track_header.start, 24).ok()?;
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
