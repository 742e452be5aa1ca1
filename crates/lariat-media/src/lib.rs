//! Lariat's media handling: decode images, and decode, resample, cut and encode audio.

mod audio;
mod image;

pub use audio::{
    AudioEncoder, AudioFormat, AudioReader, EchoCanceller, Ending, Excerpt, MAX_FILE_BYTES,
    Packing, Resampler, Utterances, VoiceDetector, WavWriter, Window, WindowedAudio, Windower,
    audible, from_s16le, is_audio_file, samples_in, to_s16le, to_wav,
};
pub use image::{Rgb, decode_image, decode_image_within, image_size_within};
