//! Audio flows from `input` through `container`, `decoder`, `downmix` and `resample` to `reader`.

mod activity;
mod container;
mod decoder;
mod downmix;
mod edit_list;
mod encoder;
mod input;
mod integrity;
mod limits;
mod loudness;
mod reader;
mod refusal;
mod resample;
mod utterances;
mod wav_reader;
mod wav_writer;
mod windowed;
mod windower;

pub use activity::audible;
pub use encoder::{AudioEncoder, AudioFormat, Ending};
pub(crate) use input::Input;
pub use reader::AudioReader;
pub use resample::Resampler;
pub use utterances::Utterances;
pub use wav_writer::{WavWriter, to_s16le, to_wav};
pub use windowed::WindowedAudio;
pub use windower::{Window, Windower};
