//! The speech models that `speech/speech.py` made: real architectures, with seeded noise as weights.

use lariat_core::{LoadSpec, ModelConfig};

use crate::ModelFile;

/// The paths of a model and its projector.
#[derive(Clone, Copy)]
pub struct SpeechModel {
    /// The model.
    pub weights: &'static str,
    /// Its projector.
    pub projector: &'static str,
}

macro_rules! in_crate {
    ($path:literal) => {
        concat!(env!("CARGO_MANIFEST_DIR"), "/", $path)
    };
}

/// Qwen3-TTS. It makes noise, about a frame for each byte of text and 11 more.
pub const TTS: SpeechModel = SpeechModel {
    weights: in_crate!("speech/tts-tiny.gguf"),
    projector: in_crate!("speech/tts-tiny-mmproj.gguf"),
};

/// Qwen3-ASR. It runs its encoder, and then says "hello world" in English whatever it heard.
pub const ASR: SpeechModel = SpeechModel {
    weights: in_crate!("speech/asr-tiny.gguf"),
    projector: in_crate!("speech/asr-tiny-mmproj.gguf"),
};

/// The weights of [`ASR`], changed so that it says "hello world world world" and never ends.
pub fn looping_asr() -> ModelFile {
    const ROW_BYTES: usize = 64 * size_of::<f32>();
    let mut bytes = std::fs::read(ASR.weights).unwrap();
    // The file ends with the output matrix, whose row for a token matches the token before it.
    let mut rows = bytes.rchunks_mut(ROW_BYTES);
    let (end_of_turn, world) = (rows.nth(3).unwrap(), rows.nth(2).unwrap());
    for (from, to) in end_of_turn.as_chunks_mut().0.iter_mut().zip(world.as_chunks_mut().0) {
        *to = (f32::from_le_bytes(*to) + f32::from_le_bytes(std::mem::take(from))).to_le_bytes();
    }
    ModelFile::new(&bytes)
}

/// A short WAV file of synthetic speech.
pub const SPOKEN_WAV: &str = in_crate!("../lariat-media/tests/fixtures/reference.wav");

impl SpeechModel {
    /// For an engine, on one thread.
    pub fn config(self) -> ModelConfig {
        ModelConfig::new(self.weights).projector(self.projector).threads(1)
    }

    /// For a backend, on one thread.
    pub fn spec(self) -> LoadSpec {
        LoadSpec {
            weights: vec![self.weights.into()],
            projector: Some(self.projector.into()),
            settings: ModelConfig::default().threads(1),
            ..LoadSpec::default()
        }
    }

    /// For the command line, on one thread.
    pub fn args(self) -> [&'static str; 6] {
        ["-m", self.weights, "--projector", self.projector, "--threads", "1"]
    }
}
