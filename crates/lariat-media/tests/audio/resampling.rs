//! Resampling adds no delay, loses no tail and folds nothing down.

use std::f64::consts::TAU;
use std::time::Duration;

use lariat_core::{AudioSource, CancelToken, Error, Pcm};
use lariat_media::AudioReader;

use crate::fixture::*;

fn tone(hertz: f64, rate: u32, length: usize) -> Vec<f32> {
    (0..length).map(|index| (TAU * hertz * index as f64 / f64::from(rate)).sin() as f32).collect()
}

#[test]
fn a_tone_keeps_its_phase_and_length_from_any_rate() {
    for rate in [8_000, 11_025, 16_000, 22_050, 22_254, 44_100, 44_101, 48_000, 192_000] {
        let decoded = decode(Pcm::new(tone(3000.0, rate, rate as usize), rate)).unwrap();
        assert_eq!(decoded.len(), SECOND, "{rate}");
        let expected = tone(3000.0, RATE, SECOND);
        let errors = decoded.iter().zip(&expected).map(|(a, b)| (a - b).abs());
        let worst = errors.take(SECOND - 100).skip(100).fold(0.0, f32::max);
        assert!(worst < 0.01, "{rate}: {worst}");
    }
}

#[test]
fn a_tone_above_the_new_band_is_removed() {
    let decoded = decode(Pcm::new(tone(9000.0, 48_000, 48_000), 48_000)).unwrap();
    assert!(energy(&decoded[500..SECOND - 500]) < 1e-3);
}

#[test]
fn a_single_sample_survives() {
    assert_eq!(decode(Pcm::new(vec![0.5], 48_000)).unwrap().len(), 1);
}

#[test]
fn long_audio_comes_in_small_pieces() {
    fn can_move_to_a_worker(_: &(impl Send + 'static)) {}
    let mut reader =
        AudioReader::open(float_wav(&[reference().repeat(20)]).into(), 24_000).unwrap();
    can_move_to_a_worker(&reader);
    let lengths: Vec<_> =
        std::iter::from_fn(|| reader.read().unwrap()).map(|piece| piece.len()).collect();
    assert!(lengths.iter().all(|&length| length < 24_000));
    assert_eq!(lengths.iter().sum::<usize>(), reference().len() * 30);
    assert_eq!(reader.read(), Ok(None));
}

#[test]
fn reading_to_the_end_honours_the_limit_and_a_cancel() {
    let open = || AudioReader::open(path("browser.webm").into(), RATE).unwrap();
    let cancel = CancelToken::default();
    assert_refused(open().read_to_end(Duration::from_secs(1), &cancel), "limit of 1 s");
    cancel.cancel();
    assert_eq!(open().read_to_end(Duration::MAX, &cancel), Err(Error::Cancelled));
}

#[test]
fn sources_serialize_exactly_and_print_no_samples() {
    let pcm = Pcm::new(vec![0.25, -1e-9], 8_000);
    assert_eq!(pcm.duration(), Duration::from_micros(250));
    assert_eq!(Pcm::default().duration(), Duration::ZERO);
    for (source, printed) in [
        (pcm.into(), "Pcm(2 samples at 8000 Hz)"),
        (AudioSource::from(vec![1, 2]), "Bytes(2 bytes)"),
    ] {
        assert_eq!(format!("{source:?}"), printed);
        assert_eq!(
            serde_json::from_str::<AudioSource>(&serde_json::to_string(&source).unwrap()).unwrap(),
            source
        );
    }
}
