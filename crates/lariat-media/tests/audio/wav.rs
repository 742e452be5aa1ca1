//! WAV files as recorders leave them, and as Lariat writes them.

use std::io::Cursor;

use lariat_core::Pcm;
use lariat_media::{WavWriter, to_s16le, to_wav};

use crate::fixture::*;

#[test]
fn unset_and_wrong_lengths_lose_nothing() {
    for length in [0, 2, 1001, 20_000, 0x7fff_ffff, 0x7fff_f000, u32::MAX] {
        let mut file = bytes("reference.wav");
        file[4..8].copy_from_slice(&length.to_le_bytes());
        file[40..44].copy_from_slice(&length.to_le_bytes());
        assert!(decode(file).unwrap() == reference(), "{length}");
    }
}

#[test]
fn a_file_cut_short_gives_the_audio_that_is_there() {
    let cut = bytes("reference.wav")[..44 + 2 * 5000 + 1].to_vec();
    assert!(decode(cut).unwrap() == reference()[..5000]);
}

#[test]
fn metadata_is_not_taken_for_audio() {
    let file = bytes("reference.wav");
    let odd_chunk_first = [&file[..36], b"note\x03\0\0\0abc\0", &file[36..]].concat();
    assert!(decode(odd_chunk_first).unwrap() == reference());
    for trailer in [b"LIST\x04\0\0\0INFO", b"cue \x04\0\0\0\0\0\0\0", b"TAGSome song"] {
        assert!(decode([file.as_slice(), trailer].concat()).unwrap() == reference());
    }
}

#[test]
fn rare_depths_are_read() {
    let doubles: Vec<u8> =
        reference().iter().flat_map(|&sample| f64::from(sample).to_le_bytes()).collect();
    assert!(decode(wav(3, 64, 1, RATE, &doubles)).unwrap() == reference());
    assert!(decode(wav(1, 12, 1, RATE, &to_s16le(&reference()))).unwrap() == reference());
}

#[test]
fn a_written_file_equals_ffmpegs() {
    let expected = bytes("reference.wav");
    assert!(to_wav(&Pcm::new(reference(), RATE)) == expected);

    let mut output = Cursor::new(b"before".to_vec());
    output.set_position(6);
    let mut writer = WavWriter::seekable(output, RATE).unwrap();
    reference().chunks(999).for_each(|piece| writer.write(piece).unwrap());
    let output = writer.finish().unwrap();
    assert_eq!(output.position(), 6 + expected.len() as u64);
    assert!(output.into_inner() == [b"before".as_slice(), &expected].concat());
}

#[test]
fn a_streamed_file_has_unset_lengths() {
    let mut writer = WavWriter::streaming(Vec::new(), RATE).unwrap();
    writer.write(&reference()).unwrap();
    let file = writer.finish().unwrap();
    assert_eq!([&file[4..8], &file[40..44]], [[0xff; 4]; 2]);
    assert!(decode(file).unwrap() == reference());
}

#[cfg(unix)]
#[test]
fn a_file_that_is_really_a_pipe_is_streamed() {
    let (reader, pipe) = std::io::pipe().unwrap();
    let mut writer =
        WavWriter::seekable(std::fs::File::from(std::os::fd::OwnedFd::from(pipe)), RATE).unwrap();
    writer.write(&[0.5; 10]).unwrap();
    drop(writer.finish().unwrap());
    let mut file = Vec::new();
    std::io::copy(&mut &reader, &mut file).unwrap();
    assert_eq!(decode(file).unwrap(), [0.5; 10]);
}

#[test]
fn loud_samples_clip_instead_of_wrapping() {
    let expected = [i16::MAX, i16::MAX, i16::MIN, 0].map(i16::to_le_bytes);
    assert_eq!(to_s16le(&[1.0, 7.0, -7.0, f32::NAN]), expected.as_flattened());
}
