//! Voice detection, and the windows and utterances that it gives.

use std::time::Duration;

use lariat_core::{Pcm, VoiceActivity, VoiceDetectorOptions};
use lariat_media::{AudioReader, Excerpt, Packing, Utterances, VoiceDetector, WindowedAudio};

use crate::fixture::*;

/// The sentence after each of these many seconds of a loud, beating tone, and where each starts.
fn stream(pauses: &[f32]) -> (Vec<f32>, Vec<usize>) {
    let (mut samples, mut starts) = (Vec::new(), Vec::new());
    for pause in pauses {
        let tone =
            |at: usize| (at as f32 * 0.11).sin() * 0.2 * (1.0 - (at % 8_000) as f32 / 8_000.0);
        samples.extend((0..(pause * RATE as f32) as usize).map(tone));
        starts.push(samples.len());
        samples.extend(reference());
    }
    (samples, starts)
}

fn detect(samples: &[f32], rate: u32, per_push: usize) -> Vec<VoiceActivity> {
    let sentences = VoiceDetectorOptions::new().min_silence(Duration::from_millis(400));
    let mut detector = VoiceDetector::new(rate, &sentences).unwrap();
    let changes: Vec<_> =
        samples.chunks(per_push).flat_map(|push| detector.push(push).unwrap()).collect();
    changes.into_iter().chain(detector.finish()).collect()
}

#[test]
fn speech_is_found_at_any_rate_and_level_however_it_is_pushed() {
    let (samples, starts) = stream(&[3.0, 2.0]);
    let edges = starts.iter().flat_map(|&start| [start, start + reference().len()]);
    for (rate, gain) in [(16_000, 1.0), (8_000, 0.002), (44_100, 1_000.0)] {
        let reader =
            AudioReader::open(Pcm::new(scaled(&samples, gain), RATE).into(), rate).unwrap();
        let samples = reader.read_to_end(Duration::MAX, &Default::default()).unwrap();
        let changes = detect(&samples, rate, usize::MAX);
        assert_eq!(detect(&samples, rate, 317), changes);
        assert_eq!(changes.len(), 4, "{changes:?}");
        for (change, edge) in changes.iter().zip(edges.clone()) {
            let (VoiceActivity::Started(time) | VoiceActivity::Stopped(time)) = change else {
                panic!()
            };
            assert!((time.as_secs_f64() - edge as f64 / SECOND as f64).abs() < 0.2, "{changes:?}");
        }
    }
}

#[test]
fn bad_settings_and_samples_are_refused() {
    let options = VoiceDetectorOptions::new;
    assert!(VoiceDetector::new(0, &options()).is_err());
    assert!(VoiceDetector::new(RATE, &options().threshold(f32::NAN)).is_err());
    let mut detector = VoiceDetector::new(RATE, &options()).unwrap();
    assert_refused(detector.push(&[f32::NAN]), "finite");
    assert!(
        detector.push(&[f32::MAX, f32::MIN].repeat(999)).is_ok() && detector.probability() < 0.5
    );
}

fn windows(samples: &[f32], packing: Packing) -> Vec<Excerpt> {
    let (source, longest) = (Pcm::new(samples.to_vec(), RATE).into(), Duration::from_secs(10));
    let mut audio = WindowedAudio::open(source, None, RATE, longest, Some(packing)).unwrap();
    let mut windows = Vec::new();
    loop {
        match audio.advance().unwrap() {
            Some(window) => windows.push(window),
            None if audio.is_read() => return windows,
            None => {}
        }
    }
}

#[test]
fn windows_hold_all_the_speech_once_and_know_where_it_was() {
    let mut random = fastrand::Rng::with_seed(1);
    let pauses: Vec<_> =
        (0..40).map(|_| random.choice([0.0, 0.3, 1.0, 1.9, 2.3, 5.0]).unwrap()).collect();
    let (samples, starts) = stream(&pauses);
    for packing in [Packing::Joined, Packing::Unbroken] {
        let mut kept = Vec::new();
        for window in windows(&samples, packing) {
            assert!(window.samples.len() <= 10 * SECOND);
            assert!(packing == Packing::Joined || window.next_join(0) == window.samples.len());
            let origins: Vec<_> = (0..window.samples.len()).map(|at| window.origin(at)).collect();
            assert!(origins.iter().map(|&at| &samples[at]).eq(&window.samples));
            kept.extend(origins);
        }
        assert!(kept.is_sorted_by(|a, b| a < b) && kept.len() < samples.len() * 9 / 10);
        let mut speech = starts.iter().flat_map(|&start| start..start + reference().len());
        assert!(speech.all(|at| kept.binary_search(&at).is_ok()));
    }
}

#[test]
fn a_live_utterance_ends_though_other_sound_goes_on() {
    let (samples, starts) = stream(&[40.0, 5.0]);
    let (mut cutter, mut spoken) = (Utterances::of_speech(RATE).unwrap(), Vec::new());
    for push in samples.chunks(999) {
        cutter.push(push);
        spoken.extend(
            std::iter::from_fn(|| cutter.next_window().unwrap()).filter(|window| !window.silent),
        );
    }
    let [first] = &spoken[..] else { panic!("{spoken:?}") };
    assert!((starts[0] - SECOND..starts[0]).contains(&first.start));
    assert!((reference().len()..reference().len() + 2 * SECOND).contains(&first.samples.len()));
}
