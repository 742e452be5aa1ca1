//! Spoken conversations on real weights: the session, its ears, and `lariat talk`.

mod command;
mod ears;
#[path = "../../../src/validate/voice/room.rs"]
#[allow(dead_code, reason = "the validation pack uses the rest")]
mod room;
mod session;

use std::time::Duration;

use lariat::AudioSource;
use lariat_media::AudioReader;

fn samples(source: impl Into<AudioSource>) -> Vec<f32> {
    let reader = AudioReader::open(source.into(), room::SAMPLE_RATE).unwrap();
    reader.read_to_end(Duration::MAX, &Default::default()).unwrap()
}
