//! The errors that say why audio cannot be read.

use std::fmt::Display;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};

use lariat_core::{Error, Result};
use symphonia::core::codecs::audio::AudioCodecId;
use symphonia::core::codecs::audio::well_known as codecs;
use symphonia::core::errors::Error as CodecError;

const ADVICE: &str = "use WAV, MP3, FLAC, Ogg, M4A or WebM";

pub fn invalid(reason: impl ToString) -> Error {
    Error::invalid("audio", reason)
}

pub fn zero_samples() -> Error {
    invalid("it has zero samples")
}

pub fn not_audio() -> Error {
    invalid(format!("it is not audio in a known format; {ADVICE}"))
}

pub fn unsupported(codec: impl Display) -> Error {
    invalid(format!("unsupported codec: {codec}; {ADVICE}"))
}

pub fn unsupported_container(name: &str) -> Error {
    invalid(format!(
        "unsupported container: {name}; `ffmpeg -i INPUT -c copy OUTPUT.mkv` converts it"
    ))
}

pub fn damaged(seconds: f64, cause: impl Display) -> Error {
    invalid(format!("it is damaged or cut short near {seconds:.1} s: {cause}"))
}

pub fn unreadable(error: io::Error) -> Error {
    invalid(format!("it cannot be read: {error}"))
}

/// Explains a failure of a demuxer or a decoder, `seconds` into the audio.
pub fn from_codec(seconds: f64, error: CodecError) -> Error {
    match error {
        CodecError::IoError(error) if error.raw_os_error().is_some() => unreadable(error),
        CodecError::Unsupported(feature) if seconds == 0.0 => {
            invalid(format!("it is damaged, cut short or uses an unsupported feature: {feature}"))
        }
        other => damaged(seconds, other),
    }
}

pub fn is_end_of_file(error: &CodecError) -> bool {
    matches!(error, CodecError::IoError(error) if error.kind() == ErrorKind::UnexpectedEof)
}

/// Turns a codec's panic into an error. The caller must not use the codec again.
pub fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(invalid("it is damaged: the decoder panicked")))
}

/// Names a codec that a container can announce but that has no decoder here.
pub fn foreign_codec(codec: AudioCodecId) -> String {
    match codec {
        codecs::CODEC_ID_AC3 => "AC-3",
        codecs::CODEC_ID_EAC3 => "E-AC-3",
        codecs::CODEC_ID_AC4 => "AC-4",
        codecs::CODEC_ID_DCA => "DTS",
        codecs::CODEC_ID_TRUEHD => "TrueHD",
        codecs::CODEC_ID_WMA => "WMA",
        codecs::CODEC_ID_SPEEX => "Speex",
        codecs::CODEC_ID_MUSEPACK => "Musepack",
        codecs::CODEC_ID_WAVPACK => "WavPack",
        codecs::CODEC_ID_TTA => "TTA",
        other => return format!("unknown ({other})"),
    }
    .to_owned()
}
