//! A `Duration` as a number of seconds, for `#[serde(with)]`.

use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serializer};

/// Writes the seconds, with their fraction.
pub fn serialize<S: Serializer>(time: &Duration, to: S) -> Result<S::Ok, S::Error> {
    // Dividing whole nanoseconds gives 1.14, where `as_secs_f64` gives 1.1400000000000001.
    to.serialize_f64(time.as_nanos() as f64 / 1e9)
}

/// Reads seconds, and refuses a negative or enormous number.
pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Duration::try_from_secs_f64(f64::deserialize(from)?).map_err(Error::custom)
}
