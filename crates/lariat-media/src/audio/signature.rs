//! Tells a file's format from its first bytes.

use lariat_core::Error;

use super::AudioReader;
use super::refusal::{unsupported, unsupported_container};

/// Enough for three packets of a transport stream.
pub const HEAD_BYTES: usize = 512;

/// An offset, the bytes there, and the format's name.
type Signature = (usize, &'static [u8], &'static str);

const FOREIGN_CODECS: [Signature; 8] = [
    (0, b"#!AMR", "AMR"),
    (0, b"\x30\x26\xb2\x75", "WMA"),
    (0, b"\x0b\x77", "AC-3"),
    (0, b"wvpk", "WavPack"),
    (0, b"MAC ", "Monkey's Audio"),
    (0, b".snd", "Sun AU"),
    (0, b"RIFX", "big-endian WAV"),
    (28, b"Speex   ", "Speex"),
];
const FOREIGN_CONTAINERS: [Signature; 4] = [
    (8, b"AVI ", "AVI"),
    (0, b"\x00\x00\x01\xba", "MPEG-PS"),
    (0, b"FLV\x01", "FLV"),
    (0, b"\x06\x0e\x2b\x34", "MXF"),
];
const KNOWN: [Signature; 10] = [
    (0, b"RIFF", "WAV"),
    (0, b"RF64", "RF64"),
    (0, b"FORM", "AIFF"),
    (0, b"caff", "CAF"),
    (0, b"fLaC", "FLAC"),
    (0, b"OggS", "Ogg"),
    (0, b"ID3\x03", "MP3"),
    (0, b"ID3\x04", "MP3"),
    (0, b"\x1A\x45\xDF\xA3", "Matroska"),
    (4, b"ftyp", "MP4"),
];

/// Refuses a format that has no demuxer here. The probe would search it for stray MP3 frames.
pub fn refusal(head: &[u8]) -> Option<Error> {
    let container =
        find(&FOREIGN_CONTAINERS, head).or(is_transport_stream(head).then_some("MPEG-TS"));
    container.map(unsupported_container).or(find(&FOREIGN_CODECS, head).map(unsupported))
}

/// Whether a stream that starts with these few thousand bytes is a file, and not raw samples.
pub fn is_audio_file(head: &[u8]) -> bool {
    // Two bytes are as likely to be a sample.
    let named = [&KNOWN[..], &FOREIGN_CODECS, &FOREIGN_CONTAINERS].concat();
    let named: Vec<_> = named.into_iter().filter(|(_, magic, _)| magic.len() >= 4).collect();
    // MP3 and ADTS need have no header, but then their first frame can be decoded.
    let has_frames = || {
        let first = AudioReader::open(head.to_vec().into(), 16_000).and_then(|mut all| all.read());
        first.is_ok_and(|samples| samples.is_some())
    };
    find(&named, head).is_some()
        || is_transport_stream(head)
        || (matches!(head, [0xFF, 0xE0..=0xFD, ..]) && has_frames())
}

fn find(signatures: &[Signature], head: &[u8]) -> Option<&'static str> {
    let matches =
        |(at, magic, _): &&Signature| head.get(*at..).is_some_and(|rest| rest.starts_with(magic));
    signatures.iter().find(matches).map(|&(_, _, name)| name)
}

/// Each packet starts with the same byte. Blu-ray and camcorders put a time before it.
fn is_transport_stream(head: &[u8]) -> bool {
    [(0, 188), (4, 192)].into_iter().any(|(first, packet)| {
        let starts: Vec<_> = head.iter().skip(first).step_by(packet).collect();
        // Samples of a steady level could have that byte everywhere.
        let is_steady = head.get(first + 2) == Some(&0x47);
        starts.len() >= 3 && starts.iter().all(|&&byte| byte == 0x47) && !is_steady
    })
}
