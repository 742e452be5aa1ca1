//! What counts as the person's speech beside an echo, and as a turn. Time is in samples, so nothing is timed.

use std::task::{Context, Poll, Waker};

use lariat::{
    Heard, Listener, VoiceActivity, VoiceDetector, VoiceDetectorOptions, VoiceSessionOptions,
};
use lariat_fixtures::{PIPER, PIPER_JOHN, QUESTION, SENTENCES, WHISPER_BASE};
use lariat_media::EchoCanceller;
use lariat_testing::{Reading, load};

use super::samples;
use crate::support::eventually;

const SECOND: usize = 16_000;
const MS: usize = SECOND / 1000;

/// The samples of the microphone at which speech is reported. It and the speakers move in pieces of
/// other sizes, and it falls behind now and then.
fn starts(played: &[f32], microphone: &[f32]) -> Vec<usize> {
    let mut canceller = EchoCanceller::new(16_000, 16_000).unwrap();
    let mut detector =
        VoiceDetector::new(16_000, &VoiceDetectorOptions::new()).unwrap().with_voicing();
    let (mut pieces, mut random) = (played.chunks(240), fastrand::Rng::with_seed(1));
    let (mut noted, mut starts) = (0, Vec::new());
    for (index, heard) in microphone.chunks(160).enumerate() {
        let (now, lag) = (160 * (index + 1), if random.u8(..) < 4 { 100 * MS } else { 0 });
        while noted < now + lag
            && let Some(piece) = pieces.next()
        {
            canceller.note_played(piece).unwrap();
            noted += piece.len();
        }
        let changes = detector.push(&canceller.clean(heard).unwrap()).unwrap();
        starts.extend(
            changes.iter().filter(|it| matches!(it, VoiceActivity::Started(_))).map(|_| now),
        );
    }
    starts
}

/// Adds `sound` at `at`, so many decibels louder.
fn add(to: &mut Vec<f32>, at: usize, sound: &[f32], decibels: f32) {
    to.resize(to.len().max(at + sound.len()), 0.0);
    to[at..].iter_mut().zip(sound).for_each(|(sum, it)| *sum += it * 10_f32.powf(decibels / 20.0));
}

fn question() -> Vec<f32> {
    samples(QUESTION).into_iter().skip_while(|sample| sample.abs() < 0.01).collect()
}

#[test]
fn twenty_replies_never_interrupt_themselves_and_a_person_still_does() {
    let voice = load(PIPER);
    let replies: Vec<_> =
        SENTENCES.lines().take(20).map(|it| samples(Reading::new(&voice, it).pcm)).collect();
    let steady: fn(usize) -> usize = |_| 120;
    // A player whose buffer differs from one reply to the next.
    let shifting: fn(usize) -> usize = |index| 40 + 37 * (index / 3);
    for (delay_of, reflections) in [(steady, 0), (steady, 12), (shifting, 0)] {
        let (mut played, mut microphone) = (vec![0.0; SECOND], Vec::new());
        for (index, reply) in replies.iter().enumerate() {
            let arrival = played.len() + delay_of(index) * MS;
            add(&mut microphone, arrival, reply, -10.0);
            for nth in 1..=reflections {
                add(&mut microphone, arrival + nth * nth * 23, reply, -20.0 - 2.0 * nth as f32);
            }
            played.extend(reply.iter().chain(&[0.0; SECOND]));
        }
        let onset = played.len() - 2 * SECOND - SECOND / 2;
        add(&mut microphone, onset, &question(), 0.0);
        let starts = starts(&played, &microphone);
        assert!((onset..onset + 300 * MS).contains(&starts[0]), "{starts:?} for {onset}");
    }
}

#[test]
fn with_headphones_the_person_is_heard_from_the_first_word_of_the_first_reply() {
    let played = samples(Reading::new(&load(PIPER), &SENTENCES.replace('\n', " ")[..150]).pcm);
    for onset in [100 * MS, 700 * MS, 2 * SECOND] {
        let mut microphone = Vec::new();
        add(&mut microphone, onset, &question(), -12.0);
        let starts = starts(&played, &microphone);
        assert!((onset..onset + 300 * MS).contains(&starts[0]), "{starts:?} for {onset}");
    }
}

/// A burst of air, and then the vocal folds for a moment, as in "ahem". Those are the question's, played backwards.
fn cough() -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(1);
    let air = |at: usize| (random.f32() - 0.5) * (-(at as f32) / (120 * MS) as f32).exp();
    let mut sound: Vec<f32> = (0..250 * MS).map(air).collect();
    let vowel: Vec<_> = question().drain(100 * MS..500 * MS).rev().collect();
    add(&mut sound, 150 * MS, &vowel, -6.0);
    sound
}

/// What a listener reports of `sound`, if the recogniser always keeps up.
fn reports(sound: &[f32]) -> Vec<String> {
    let mut listener = Listener::new(&load(WHISPER_BASE), 16_000).unwrap();
    listener.detect(Some((VoiceSessionOptions::new().detector(), Listener::PREFIX))).unwrap();
    let (context, mut reports) = (&mut Context::from_waker(Waker::noop()), Vec::new());
    for piece in [&[0.0; SECOND], sound, &[0.0; SECOND]].concat().chunks(160) {
        listener.push(piece).unwrap();
        eventually(|| {
            while let Poll::Ready(heard) = listener.poll(context) {
                match heard {
                    Heard::Started(_) => reports.push("<".into()),
                    Heard::Stopped(_) => reports.push(">".into()),
                    Heard::Transcribed(words) => reports.push(words.unwrap().text),
                    _ => {}
                }
            }
            !listener.is_working()
        });
    }
    reports
}

#[test]
fn a_cough_that_silero_takes_for_speech_is_no_turn_and_a_word_with_no_clear_vowel_is() {
    let judge = |sound: &[f32]| {
        let mut detector =
            VoiceDetector::new(16_000, &VoiceDetectorOptions::new()).unwrap().with_voicing();
        let (mut is_speech, mut is_voiced) = (false, false);
        for piece in [&[0.0; SECOND], sound, &[0.0; SECOND]].concat().chunks(160) {
            detector.push(piece).unwrap();
            (is_speech, is_voiced) =
                (is_speech || detector.is_speaking(), is_voiced || detector.is_voiced());
        }
        (is_speech, is_voiced)
    };
    let creak = samples(Reading::new(&load(PIPER_JOHN), "Stop!").pcm);
    assert_eq!(
        [judge(&cough()), judge(&creak), judge(&question())],
        [(true, false), (true, false), (true, true)]
    );
    assert_eq!(reports(&cough()), [""; 0]);
    assert_eq!(reports(&creak), ["<", ">", "Stop."]);
}
