//! Chooses the model when none is named, and loads it.

use lariat::{Engine, Error, Pcm, TranscribeOptions};
use lariat_core::language_name;

use crate::failure::{Failure, Result};
use crate::model_args::ModelArgs;
use crate::output::note;

const WHISPER: &str = "hf://openai/whisper-base";
const QWEN: &str = "hf://ggml-org/Qwen3-ASR-0.6B-GGUF";

/// Whisper, unless something is asked for that only Qwen3-ASR has.
pub fn default_recognizer(model: &ModelArgs, options: &TranscribeOptions) -> &'static str {
    let is_cantonese = options.language.as_deref().and_then(language_name) == Some("cantonese");
    let needs_qwen = model.needs_llama_cpp() || is_cantonese;
    if cfg!(feature = "whisper") && (needs_whisper(options) || !needs_qwen) {
        WHISPER
    } else {
        QWEN
    }
}

/// Qwen3-ASR would refuse these, after a long download.
fn needs_whisper(options: &TranscribeOptions) -> bool {
    options.translate || options.words || options.short_window.is_some()
}

/// Does `work` once the model has loaded and has accepted the options.
pub fn with_engine(
    model: &ModelArgs,
    options: &TranscribeOptions,
    work: impl FnOnce(&Engine) -> Result,
) -> Result {
    let default = default_recognizer(model, options);
    model.with_engine(default, |engine| {
        let mut options = options.clone();
        options.track = None;
        // Silence needs no pass of the model.
        let accepts =
            || model.driver().wait(engine.transcribe(Pcm::new(vec![0.0], 16_000), &options));
        let may_change = model.model.is_none() && default == WHISPER && !needs_whisper(&options);
        match accepts() {
            Err(Failure::Lariat(Error::InvalidInput { field, .. }))
                if field == "prompt" && may_change =>
            {
                note("The prompt is too long for Whisper.");
                model.driver().wait(engine.set_model(model.model_config(QWEN)?))?;
                accepts()
            }
            outcome => outcome,
        }?;
        work(engine)
    })
}
