use std::task::Poll;
use std::time::Duration;

use lariat::{Error, ErrorKind, Event, SpeechOptions};
use lariat_fixtures::{PIPER, TTS};
use lariat_testing::{assert_invalid, end, load, refusal};

use crate::{seeded, streamed};

fn is_audio(event: Event) -> bool {
    matches!(event, Event::Audio(_))
}

#[test]
fn pushed_text_sounds_the_same_as_the_whole() {
    let text = "# Café\n\nWell, Dr. Lee paid $1,000.50 on May 4, 2020.\n\n---\n- **One**\n- two\n";
    let piper = load(PIPER);
    let (mut live, task) = piper.speak_live(&seeded());
    let pusher = std::thread::spawn(move || {
        for character in text.chars() {
            live.blocking_push(&character.to_string()).unwrap();
            std::thread::yield_now();
        }
    });
    pusher.join().unwrap();
    let (pushed, whole) = (streamed(task), streamed(piper.speak(text, &seeded())));
    assert!(pushed.0 == whole.0);
    assert_eq!(pushed.1, whole.1);
}

#[test]
fn speech_starts_at_a_clause_or_a_line_and_a_cancel_or_a_close_ends_the_wait() {
    let piper = load(PIPER);
    for start in ["Well, if you", "A line\n"] {
        let (mut live, task) = piper.speak_live(&seeded());
        live.blocking_push(start).unwrap();
        let mut task = task.timeout(Duration::from_secs(300)).blocking();
        assert!(task.any(is_audio));
        task.cancel();
        assert_eq!(task.wait(), Err(Error::Cancelled));
        assert_eq!(live.blocking_push("more"), Err(Error::Cancelled));
    }
    let (_live, task) = piper.speak_live(&seeded());
    end(piper.close()).unwrap();
    assert!(matches!(end(task), Err(Error::Closed | Error::Cancelled)));
}

#[test]
fn a_reader_that_stops_pauses_its_own_speech_alone() {
    let piper = load(PIPER);
    let (mut live, task) = piper.speak_live(&seeded());
    live.blocking_push(&"Go on. ".repeat(1_000)).unwrap();
    let mut task = task.blocking();
    assert!(task.any(is_audio));
    // Requests take turns, so an unpaused one would get about as far as these.
    (0..20).for_each(|_| drop(end(piper.synthesize("Go on.", &seeded())).unwrap()));
    let unread = std::iter::from_fn(|| match task.next_within(Duration::ZERO) {
        Poll::Ready(event) => event,
        Poll::Pending => None,
    });
    assert!(unread.map(is_audio).filter(|&is| is).take(12).count() < 12);
}

#[test]
fn bad_options_are_refused_before_any_text_and_no_words_at_the_end() {
    let piper = load(PIPER);
    let (_live, task) = piper.speak_live(&SpeechOptions::new().voice("nobody"));
    assert_invalid(task, "voice");
    for (text, cause) in [("", "empty"), ("... ---", "no word")] {
        let (mut live, task) = piper.speak_live(&seeded());
        live.blocking_push(text).unwrap();
        drop(live);
        assert!(refusal(task, ErrorKind::InvalidInput).contains(cause));
    }
}

#[test]
fn pushed_text_shares_one_frame_cap_on_qwen() {
    let qwen = load(TTS.config());
    let (mut live, task) = qwen.speak_live(&seeded().max_frames(3));
    live.blocking_push("One sentence. And another one.").unwrap();
    drop(live);
    let speech = end(task).unwrap();
    assert_eq!((speech.frames, speech.truncated, speech.duration.as_millis()), (3, true, 240));
}
