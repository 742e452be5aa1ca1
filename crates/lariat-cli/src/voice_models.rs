//! The three models of a spoken conversation.

use clap::Args;
use lariat::{Engine, VoiceSessionOptions};

use crate::commands::{default_recognizer, default_speaker};
use crate::failure::Result;
use crate::model_args::{ModelArgs, STARTER};

/// Left to itself, a model writes lists and headings, at a length that nobody would listen to.
pub const INSTRUCTIONS: &str =
    "You are a helpful voice assistant. Answer briefly, in plain spoken sentences.";

#[derive(Args)]
pub struct VoiceModels {
    /// The model that writes down your speech [default: that of `lariat transcribe`]
    #[arg(long, value_name = "SOURCE")]
    recognizer: Option<String>,
    /// The model that speaks [default: that of `lariat speak`]
    #[arg(long, value_name = "SOURCE")]
    speech: Option<String>,
    /// The projector of a GGUF recogniser [default: the one in its repo]
    #[arg(long, value_name = "SOURCE")]
    recognizer_projector: Option<String>,
    /// The projector of a GGUF speech model [default: the one in its repo]
    #[arg(long, value_name = "SOURCE")]
    speech_projector: Option<String>,
    #[command(flatten)]
    pub chat: ModelArgs,
}

pub struct Engines {
    pub recognizer: Engine,
    pub chat: Engine,
    pub voice: Engine,
}

impl VoiceModels {
    /// Loads the models, does `work`, and closes the engines however that went.
    pub fn with_engines<T>(
        &self,
        options: &VoiceSessionOptions,
        work: impl FnOnce(&Engines) -> Result<T>,
    ) -> Result<T> {
        let mut recognizer = self.chat.companion(&self.recognizer, &self.recognizer_projector);
        let mut speech = self.chat.companion(&self.speech, &self.speech_projector);
        let default = default_recognizer(&recognizer, &options.transcription);
        let recognizer_source = recognizer.model.get_or_insert(default.into()).clone();
        let default = default_speaker(&speech, &options.speech);
        let speech_source = speech.model.get_or_insert(default.into()).clone();
        self.chat.with_engine(STARTER, |chat| {
            recognizer.with_engine(&recognizer_source, |recognizer| {
                speech.with_engine(&speech_source, |voice| {
                    let [recognizer, chat, voice] = [recognizer, chat, voice].map(Engine::clone);
                    work(&Engines { recognizer, chat, voice })
                })
            })
        })
    }
}
