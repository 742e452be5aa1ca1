//! Long audio is cut at pauses, with nothing lost or repeated.

use std::ops::Range;
use std::time::Duration;

use lariat_media::{Window, Windower};

use crate::fixture::*;

const LONGEST: usize = 30 * SECOND;

/// Five minutes of sentences at varied levels, and where the pauses between them are.
fn talk() -> (Vec<f32>, Vec<Range<usize>>) {
    let (sentence, mut random) = (reference(), fastrand::Rng::with_seed(1));
    let (mut samples, mut pauses) = (Vec::new(), Vec::new());
    while samples.len() < 300 * SECOND {
        samples.extend(scaled(&sentence.repeat(random.usize(1..6)), 0.2 + 0.8 * random.f32()));
        let pause = samples.len()..samples.len() + random.usize(SECOND * 3 / 10..SECOND);
        samples.resize(pause.end, 0.0);
        pauses.push(pause);
    }
    (samples, pauses)
}

fn with_noise(samples: &[f32], peak: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(2);
    samples.iter().map(|sample| sample + peak * (2.0 * random.f32() - 1.0)).collect()
}

/// Cuts `samples`, and checks what must hold for any input.
fn cut(samples: &[f32], push_size: usize) -> Vec<Window> {
    let mut windower = Windower::new(RATE, Duration::from_secs(30));
    let mut windows = Vec::new();
    for piece in samples.chunks(push_size) {
        windower.push(piece);
        windows.extend(std::iter::from_fn(|| windower.next_window()));
    }
    windower.finish();
    windows.extend(std::iter::from_fn(|| windower.next_window()));

    let mut position = 0;
    for window in &windows {
        assert_eq!(window.start, position);
        position += window.samples.len();
        assert!(window.samples == samples[window.start..position]);
        assert!(
            (samples.len().min(2 * SECOND)..=LONGEST).contains(&window.samples.len()),
            "{window:?}"
        );
    }
    assert_eq!(position, samples.len());
    windows
}

#[test]
fn cuts_fall_in_pauses_with_or_without_a_noise_floor() {
    let (samples, pauses) = talk();
    for noise in [0.0, 0.001, 0.02] {
        let windows = cut(&with_noise(&samples, noise), 4096);
        assert!(windows.len() > 10);
        for window in &windows[1..] {
            assert!(
                pauses.iter().any(|pause| pause.contains(&window.start)),
                "noise {noise}: {window:?}"
            );
            assert!(!window.silent);
        }
    }
}

#[test]
fn cuts_do_not_depend_on_the_size_of_a_push() {
    let (samples, _) = talk();
    assert_eq!(cut(&samples, 161), cut(&samples, samples.len()));
}

#[test]
fn the_longest_late_pause_wins() {
    let mut samples = reference().repeat(30);
    for (second, length) in [(3, 3 * SECOND), (18, SECOND / 3), (22, SECOND), (28, SECOND / 3)] {
        samples[second * SECOND..][..length].fill(0.0);
    }
    assert!((22 * SECOND..23 * SECOND).contains(&cut(&samples, 4096)[1].start));
}

#[test]
fn audio_with_no_pauses_is_cut_at_quiet_moments() {
    let sentence = reference();
    let samples = sentence.repeat(300 * SECOND / sentence.len());
    let mean_power = energy(&sentence) / sentence.len() as f32;
    for window in &cut(&samples, 4096)[1..] {
        assert!(
            energy(&samples[window.start - 80..][..160]) / 160.0 < mean_power / 20.0,
            "{window:?}"
        );
    }
    assert!(
        cut(&with_noise(&vec![0.0; 300 * SECOND], 0.5), 4096).iter().all(|window| !window.silent)
    );
}

#[test]
fn the_last_window_is_never_a_sliver() {
    let mut samples = reference().repeat(30);
    samples[LONGEST - SECOND / 2..LONGEST].fill(0.0);
    for (length, windows) in [(0, 0), (1, 1), (LONGEST, 1), (LONGEST + 1, 2), (LONGEST + SECOND, 2)]
    {
        assert_eq!(cut(&samples[..length], 4096).len(), windows);
    }
}

#[test]
fn only_silence_and_a_low_steady_floor_are_silent() {
    let is_silent = |samples: &[f32]| cut(samples, 4096)[0].silent;
    let nothing = vec![0.0; 20 * SECOND];
    assert!(is_silent(&nothing));
    assert!(is_silent(&vec![0.01; SECOND]));
    assert!(is_silent(&with_noise(&nothing, 0.0005)));

    let faint = scaled(&reference(), 0.001);
    assert!(!is_silent(&faint.repeat(10)));
    assert!(!is_silent(&faint[4000..6000]));
    let faint_word_at_the_end = [&nothing[..], &faint[..5000]].concat();
    assert!(!is_silent(&faint_word_at_the_end));
    assert!(!is_silent(&with_noise(&faint_word_at_the_end, 0.0001)));
}

#[test]
fn degenerate_settings_still_tile() {
    let second = Duration::from_secs(1);
    for (rate, longest) in
        [(0, second), (RATE, Duration::ZERO), (RATE, Duration::MAX), (9, second), (3, second)]
    {
        let mut windower = Windower::new(rate, longest);
        windower.push(&[f32::NAN; 100]);
        windower.finish();
        let windows = std::iter::from_fn(|| windower.next_window());
        assert_eq!(windows.map(|window| window.samples.len()).sum::<usize>(), 100);
    }
}
