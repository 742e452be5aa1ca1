//! Cutting live audio.

use lariat_media::{Utterances, Window, audible};

const RATE: usize = 8_000;

/// Stretches of these many seconds, quiet and voiced in turn, over a hiss of this amplitude.
fn stream(seconds: &[f32], hiss: f32) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let voice = |at: usize| (at as f32 * 0.2).sin() * (0.25 + 0.2 * (at as f32 / 300.0).sin());
    let stretches = seconds.iter().enumerate().flat_map(|(index, seconds)| {
        (0..(seconds * RATE as f32) as usize).map(move |at| (index % 2) as f32 * voice(at))
    });
    stretches.map(|sample| sample + hiss * (random.f32() - 0.5)).collect()
}

/// Each window, with the samples that had been pushed when it came.
fn cut(samples: &[f32], per_push: usize) -> Vec<(Window, usize)> {
    let (mut cutter, mut windows, mut pushed) = (Utterances::new(RATE as u32), Vec::new(), 0);
    for push in samples.chunks(per_push).map(Some).chain([None]) {
        match push {
            Some(push) => cutter.push(push),
            None => cutter.finish(),
        }
        pushed += push.map_or(0, <[f32]>::len);
        windows.extend(
            std::iter::from_fn(|| cutter.next_window().unwrap()).map(|window| (window, pushed)),
        );
    }
    windows
}

#[test]
fn an_utterance_comes_soon_after_its_pause_and_the_background_is_silent() {
    for hiss in [0.0, 0.02] {
        let windows = cut(&stream(&[10.0, 2.0, 0.8, 1.0, 40.0, 8.0, 3.0], hiss), 400);
        let spoken = windows.iter().filter(|(window, _)| !window.silent);
        let tenths = |sample: usize| (sample * 10 + RATE / 2) / RATE;
        let times: Vec<_> =
            spoken.map(|(window, came)| (tenths(window.start), tenths(*came))).collect();
        assert_eq!(times, [(95, 153), (533, 623)], "with a hiss of {hiss}");
    }
}

#[test]
fn windows_tile_the_stream_stay_short_and_ignore_how_it_was_pushed() {
    let samples = stream(&[0.1, 70.0, 0.3, 4.0, 2.0, 0.33], 0.01);
    let windows = |per_push| {
        cut(&samples, per_push).into_iter().map(|(window, _)| window).collect::<Vec<_>>()
    };
    let whole = windows(samples.len());
    assert!(whole.iter().all(|window| (1..=28 * RATE).contains(&window.samples.len())));
    assert!(whole.iter().flat_map(|window| &window.samples).eq(&samples));
    assert!(whole.windows(2).all(|pair| pair[0].start + pair[0].samples.len() == pair[1].start));
    assert_eq!(windows(137), whole);
}

#[test]
fn a_preview_needs_new_sound() {
    let mut cutter = Utterances::new(RATE as u32);
    let previewed = stream(&[0.5, 2.5, 1.0], 0.01)
        .chunks(RATE / 4)
        .map(|push| {
            cutter.push(push);
            assert!(cutter.next_window().unwrap().is_none());
            cutter.preview().map(|window| window.samples.len() * 4 / RATE)
        })
        .collect::<Vec<_>>();
    assert_eq!(previewed.into_iter().flatten().collect::<Vec<_>>(), [4, 8, 12]);
}

#[test]
fn only_what_stands_out_is_audible() {
    let sounds = audible(&stream(&[1.0, 2.0, 1.0], 0.01), RATE as u32);
    assert_eq!((sounds[0].start, sounds[sounds.len() - 1].end), (RATE, 3 * RATE));
    assert!(
        audible(&stream(&[4.0], 0.5), RATE as u32).is_empty() && audible(&[], 16_000).is_empty()
    );
}
