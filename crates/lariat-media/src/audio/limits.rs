//! Limits above any real use. Those that need no I/O are on `AudioSource`.

use std::time::Duration;

use lariat_core::Result;

use super::refusal::invalid;

/// The largest file. It holds a day of 48 kHz stereo in 32-bit floats, or a long video.
pub const MAX_FILE_BYTES: u64 = 64 << 30;
pub const MAX_DURATION: Duration = Duration::from_secs(24 * 60 * 60);
const MAX_CHANNELS: usize = 256;

pub fn check_channels(channels: usize) -> Result<()> {
    if (1..=MAX_CHANNELS).contains(&channels) {
        return Ok(());
    }
    Err(invalid(format!("it has {channels} channels; it must have from 1 to {MAX_CHANNELS}")))
}

pub fn check_duration(seconds: f64, longest: Duration) -> Result<()> {
    let limit = longest.as_secs_f64();
    if seconds > limit {
        return Err(invalid(format!("it is longer than the limit of {limit} s")));
    }
    Ok(())
}
