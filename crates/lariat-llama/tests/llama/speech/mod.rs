//! Speech in and out, on generated weights with the real architectures.

mod cancel_points;
mod listening;
mod live;
mod speaking;
#[cfg(target_os = "linux")]
mod upstream;

use lariat::{Event, Progress, Sampling, SpeechOptions, Stage};

/// The generated speaker makes one vocoder window of this, and a second one of `TWO_WINDOWS`.
const ONE_WINDOW: &str = "Hello there.";
const TWO_WINDOWS: &str =
    "The keeper climbed the stairs, lit the lamp and watched the ships go by.";
const FRAME_SAMPLES: usize = 1920;

fn seeded(seed: u64) -> SpeechOptions {
    SpeechOptions::new().sampling(Sampling::new().seed(seed))
}

/// The samples of each audio event.
fn stretches(events: &[Event]) -> Vec<&[f32]> {
    let audio = events.iter().filter_map(|event| match event {
        Event::Audio(pcm) => Some(&pcm.samples[..]),
        _ => None,
    });
    audio.collect()
}

fn reports(events: &[Event], stage: Stage) -> Vec<&Progress> {
    let of_stage = events.iter().filter_map(|event| match event {
        Event::Progress(progress) if progress.stage == stage => Some(progress),
        _ => None,
    });
    of_stage.collect()
}
