//! Piper and Kokoro through the library, on real weights.
#![cfg(unix)]

mod files;
mod live;
mod speaking;
mod word_times;

use lariat::{Event, Pcm, Sampling, Speech, SpeechOptions, SpokenWord, Task};
use lariat_fixtures::Kokoro;
use lariat_testing::events_and_end;

fn kokoro() -> Kokoro {
    Kokoro::new(env!("CARGO_TARGET_TMPDIR"))
}

fn seeded() -> SpeechOptions {
    SpeechOptions::new().sampling(Sampling::new().seed(1))
}

/// The streamed samples and words. Each word must start in the audio that follows its event.
fn streamed(task: Task<Speech>) -> (Pcm, Vec<SpokenWord>) {
    let (events, speech) = events_and_end(task);
    let (mut pcm, mut words, mut placed) = (Pcm::new(Vec::new(), 24_000), Vec::new(), 0);
    for event in events {
        match event {
            Event::Words(more) => words.extend(more),
            Event::Audio(more) => {
                assert_eq!(more.sample_rate, 24_000);
                let before = pcm.duration().as_secs_f64() - 1e-6;
                pcm.samples.extend(more.samples);
                let covered = before..pcm.duration().as_secs_f64();
                assert!(
                    words[placed..].iter().all(|word| covered.contains(&word.start.as_secs_f64()))
                );
                placed = words.len();
            }
            _ => {}
        }
    }
    assert_eq!((speech.unwrap().duration, placed), (pcm.duration(), words.len()));
    (pcm, words)
}
