//! Models that tests make for themselves. They run on the real llama.cpp.

mod backgrounds;
pub mod bundles;
pub mod costly;
mod direct;
mod downloads;
mod encoders;
mod families;
mod gguf;
mod noise;
mod parrot;
mod speech;
mod talk;
mod templates;
mod vision;
mod voices;

pub use backgrounds::{mixed, music, noise};
pub use direct::{Trace, trace};
pub use downloads::{checkpoint_folder, model_file};
pub use encoders::{
    MINILM, MS_MARCO, MULTILINGUAL_MINILM, decoder_embedder, decoder_reranker, encoder_fixture,
    recorded_results, tiny_bert, tiny_laya,
};
pub use families::{Family, NoiseModel};
pub use gguf::Gguf;
pub use parrot::{CHATML, ModelFile, Parrot};
pub use speech::{ASR, SPOKEN_WAV, SpeechModel, TTS, looping_asr};
pub use talk::{QUESTION, SPANISH, Talk, WHISPER, words};
pub use templates::real_templates;
pub use vision::{gemma4_projector, picture, plain_png};
pub use voices::{KOKORO, Kokoro, PIPER, PIPER_JOHN, SENTENCES, WHISPER_BASE, word_errors};

/// The real model of the tests. It is downloaded and imported on first use.
pub const SMOLLM2: &str = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";
/// The real vision model of the tests.
pub const SMOLVLM: &str = "hf://HuggingFaceTB/SmolVLM-256M-Instruct";
