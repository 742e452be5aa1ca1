//! Bad input is refused with its cause.

use lariat_core::{AudioSource, Pcm};
use lariat_media::AudioReader;

use crate::fixture::*;

#[test]
fn input_with_no_audio() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("speech.wav");
    assert_refused(decode(file.as_path()), "speech.wav does not exist");
    std::fs::write(&file, "").unwrap();
    assert_refused(decode(file), "is empty");
    assert_refused(decode(folder.path()), "not a regular file");
    assert_refused(decode(Vec::<u8>::new()), "is empty");
    assert_refused(decode(b"<!doctype html><title>404</title>".repeat(50)), "not audio");
    assert_refused(decode(wav(1, 16, 1, RATE, &[])), "zero samples");
    assert_refused(decode(Pcm::new(Vec::new(), RATE)), "zero samples");
    assert_refused(decode(bytes("reference.wav")[..30].to_vec()), "cut short");
    assert_refused(decode(path("unsupported-no-audio.mp4")), "no audio track");
}

#[test]
fn an_unsupported_codec_is_named() {
    assert_refused(decode(path("unsupported-ac3.mka")), "unsupported codec: AC-3");
    assert_refused(decode(path("unsupported-gsm.wav")), "unsupported codec: GSM");
    assert_refused(decode(path("unsupported.wma")), "unsupported codec: WMA");
    assert_refused(decode(b"#!AMR\n".to_vec()), "unsupported codec: AMR");
}

#[test]
fn samples_must_be_finite() {
    assert_refused(decode(Pcm::new(vec![0.0, f32::NAN], RATE)), "sample 1 is not a finite");
    assert_refused(decode(float_wav(&[vec![f32::INFINITY]])), "not a finite");
    assert!(
        decode(Pcm::new(vec![f32::MAX; 4000], 44_100))
            .unwrap()
            .iter()
            .all(|sample| sample.is_finite())
    );
}

#[test]
fn limits_refuse_before_any_decoding() {
    let open = |source: AudioSource| AudioReader::open(source, RATE);
    for rate in [0, 999, 768_001, u32::MAX] {
        assert_refused(open(wav(1, 16, 1, rate, &[0; 2]).into()), "sample rate");
        assert_refused(open(Pcm::new(vec![0.0], rate).into()), "sample rate");
        assert_refused(AudioReader::open(path("reference.wav").into(), rate), "sample rate");
    }
    for channels in [0, 257] {
        assert_refused(open(wav(1, 8, channels, RATE, &[0; 257]).into()), "channels");
    }
    // Zeroed memory is not touched, so this is cheap.
    assert_refused(open(vec![0; AudioSource::MAX_BYTES + 1].into()), "above the limit");
    let mut endless = bytes("speech.flac");
    endless[22..26].fill(0xff);
    assert_refused(open(endless.into()), "longer than the limit");
}

#[test]
fn damage_in_the_middle_is_never_passed_over() {
    let names = [
        "speech.mp3",
        "headerless.mp3",
        "adts.aac",
        "speech.flac",
        "piped.flac",
        "vorbis.ogg",
        "opus.ogg",
        "aac.m4a",
        "opus.webm",
        "browser.webm",
    ];
    let mut faults = Vec::new();
    for name in names {
        for (percent, filler) in [(50, 0x00), (60, 0x55), (70, 0xff), (80, 0x00)] {
            let mut file = bytes(name);
            let start = file.len() * percent / 100;
            file[start..start + 700].fill(filler);
            match decode(file) {
                Err(error) if error.to_string().contains("damaged") => {}
                other => {
                    faults.push(format!("{name} at {percent}%: {:?}", other.map(|all| all.len())))
                }
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn a_compressed_file_shorter_than_it_declares() {
    for name in ["speech.mp3", "speech.flac", "aac.m4a", "opus.webm"] {
        let file = bytes(name);
        assert_refused(decode(file[..file.len() * 2 / 3].to_vec()), "cut short");
    }
}

#[test]
fn a_failure_is_never_followed_by_a_clean_end() {
    let mut reader = AudioReader::open(float_wav(&[vec![f32::NAN]]).into(), RATE).unwrap();
    for _ in 0..3 {
        assert_refused(reader.read(), "not a finite");
    }
}
