//! Lariat's media handling: decode images, and decode, resample, cut and encode audio.

mod audio;
mod image;

pub use audio::{
    AudioEncoder, AudioFormat, AudioReader, Ending, Resampler, Utterances, WavWriter, Window,
    WindowedAudio, Windower, audible, to_s16le, to_wav,
};
pub use image::{Rgb, decode_image, decode_image_within, image_size_within};
