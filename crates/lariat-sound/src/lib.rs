//! The sound devices of the `lariat` command.
//!
//! Each system's file in `ffi` has an `Output` whose `write` takes one period and waits for room,
//! and an `Input` whose `read` waits for one.

#[cfg_attr(target_os = "macos", path = "ffi/audio_queue.rs")]
#[cfg_attr(windows, path = "ffi/wave.rs")]
#[cfg_attr(not(any(windows, target_os = "macos")), path = "ffi/alsa.rs")]
mod ffi;
mod live;
mod speakers;

use std::time::Duration;

pub use live::{Microphone, Playback};
pub use speakers::Speakers;

/// An output holds this many periods, so that synthesis on every core does not starve it.
const PERIODS: u32 = 4;
/// An input holds this many. They add no delay, and a lost one would shift the echo.
#[cfg(any(windows, target_os = "macos"))]
const INPUT_PERIODS: u32 = 32;
/// A device that does nothing for this long is gone.
const PATIENCE: Duration = Duration::from_secs(5);

fn samples_in(time: Duration, sample_rate: u32) -> usize {
    (time * sample_rate).as_secs() as usize
}

fn to_i16(sample: f32) -> i16 {
    (sample * 32768.0).round() as i16
}
