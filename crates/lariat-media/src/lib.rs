//! Lariat's media handling: decode, resample, cut and encode audio.

mod audio;

pub use audio::{AudioReader, Utterances, WavWriter, Window, Windower, audible, to_s16le, to_wav};
