//! What comes of speech, of noise and of each option.

use std::path::Path;

use lariat_core::{Error, Event, Output, Pcm, TranscribeOptions};
use lariat_fixtures::{SPANISH, Talk, music, trace, words};

use super::support::*;

#[test]
fn every_sentence_across_a_window_boundary_comes_once_and_on_time() {
    let (mut model, talk) = (load(folder()).unwrap(), Talk::new(10));
    let heard = hear(&mut *model, talk.pcm.clone(), &TranscribeOptions::new()).unwrap();
    assert!(heard.duration.as_secs() > 32 && heard.duration == talk.pcm.duration());
    assert!(talk.timing_error(&heard.segments).unwrap() < 0.5, "{heard:?}");
    assert_eq!(heard.language.as_deref(), Some("english"));
}

#[test]
fn a_sentence_that_was_really_repeated_survives_the_guard_against_loops() {
    let (mut model, once) = (load(folder()).unwrap(), Talk::new(1));
    let audio = Pcm::new(once.pcm.samples.repeat(4), once.pcm.sample_rate);
    let heard = hear(&mut *model, audio, &TranscribeOptions::new()).unwrap();
    assert_eq!(words(&heard.text), vec![words(once.sentences[0].0); 4].concat());
}

#[test]
fn silence_hiss_and_hum_give_no_words() {
    let (mut model, mut random) = (load(folder()).unwrap(), fastrand::Rng::with_seed(1));
    let sounds: [&mut dyn FnMut(usize) -> f32; 3] =
        [&mut |_| 0.0, &mut |_| random.f32() * 0.1 - 0.05, &mut |at| {
            (at as f32 * 0.17).sin() / 4.0
        }];
    for sound in sounds {
        let audio = Pcm::new((0..160_000).map(sound).collect(), 16_000);
        let heard = hear(&mut *model, audio.clone(), &TranscribeOptions::new()).unwrap();
        assert!(heard.no_speech() && heard.language.is_none(), "{heard:?}");
        assert!(
            hear(&mut *model, audio, &TranscribeOptions::new().voice_filter(false))
                .unwrap()
                .no_speech()
        );
    }
}

#[test]
fn music_never_reaches_the_model_and_faint_speech_does() {
    let (mut model, options) = (load(folder()).unwrap(), TranscribeOptions::new());
    let chords = trace(&mut *model, &job(Pcm::new(music(20), 16_000), &options), |_| false);
    assert!(matches!(chords.outcome, Some(Ok(Output::Transcript(heard))) if heard.no_speech()));
    // The network has hundreds of heartbeats in a pass.
    assert_eq!(chords.heartbeats, 0);

    let mut talk = Talk::new(2);
    talk.pcm.samples.iter_mut().for_each(|sample| *sample /= 300.0);
    let heard = hear(&mut *model, talk.pcm.clone(), &options).unwrap();
    assert!(talk.timing_error(&heard.segments).unwrap() < 0.5, "{heard:?}");
}

#[test]
fn the_language_is_detected_obeyed_or_translated() {
    let (mut model, options) = (load(folder()).unwrap(), TranscribeOptions::new);
    let mut hear = |options| hear(&mut *model, Path::new(SPANISH), &options).unwrap();
    let (detected, translated) = (hear(options()), hear(options().translate(true)));
    assert!(detected.text.contains("importante para mi familia"), "{detected:?}");
    assert!(translated.text.contains("important for my family"), "{translated:?}");
    assert_eq!(
        [detected.language, translated.language],
        [Some("spanish".into()), Some("spanish".into())]
    );
    let forced = hear(options().language("ru-RU"));
    assert!(forced.text.contains(|c| ('а'..='я').contains(&c)), "{forced:?}");
}

#[test]
fn a_prompt_steers_the_spelling_and_limits_are_reported() {
    let (mut model, options) = (load(folder()).unwrap(), TranscribeOptions::new);
    let mut hear = |options| hear(&mut *model, Talk::new(1).pcm, &options);
    let steered = hear(options().prompt("The President will open the Library.")).unwrap();
    assert!(steered.text.contains("visit the Library"), "{steered:?}");
    let cut = hear(options().max_tokens(3));
    assert!(
        matches!(&cut, Err(Error::Truncated { partial, .. }) if partial == "The president will"),
        "{cut:?}"
    );
    for (name, options) in
        [("prompt", options().prompt("a ".repeat(224))), ("language", options().language("yue"))]
    {
        assert!(matches!(hear(options), Err(Error::InvalidInput { field, .. }) if field == name));
    }
}

#[test]
fn a_cancel_stops_at_the_next_check_in_every_phase_and_leaves_nothing_behind() {
    let mut model = load(folder()).unwrap();
    let job = job(Talk::new(1).pcm, &TranscribeOptions::new());
    let whole = trace(&mut *model, &job, |_| false);
    assert!(whole.heartbeats > 400, "{}", whole.heartbeats);
    // In the spectrogram, in the first layer of the encoder, and between the last tokens.
    for at in [1, 60, whole.heartbeats - 10] {
        let cut = trace(&mut *model, &job, |trace| trace.heartbeats == at);
        assert_eq!((cut.outcome, cut.heartbeats), (Some(Err(Error::Cancelled)), at));
        assert!(!cut.events.iter().any(|event| matches!(event, Event::Segment(_))));
    }
    assert_eq!(trace(&mut *model, &job, |_| false).outcome, whole.outcome);
}

#[test]
fn a_short_window_gives_the_words_and_times_of_the_full_one_and_never_a_loop() {
    let (mut model, talk) = (load(folder()).unwrap(), Talk::new(2));
    let short = TranscribeOptions::new().short_window(true).language("en");
    let heard = hear(&mut *model, talk.pcm.clone(), &short).unwrap();
    assert!(talk.timing_error(&heard.segments).unwrap() < 0.5, "{heard:?}");
    let full = hear(&mut *model, talk.pcm.clone(), &short.clone().short_window(false)).unwrap();
    assert_ne!(heard.segments[0].decoding, full.segments[0].decoding);

    // A word or two is what this model repeats in a short window.
    for piece in talk.pcm.samples.chunks(8_000).take(6) {
        let heard = hear(&mut *model, Pcm::new(piece.into(), 16_000), &short).unwrap();
        assert!(words(&heard.text).len() <= 4, "{heard:?}");
    }
}
