//! Lariat's media handling: decode, resample, cut and encode audio.

mod audio;

pub use audio::{AudioReader, WavWriter, Window, Windower, to_s16le, to_wav};
