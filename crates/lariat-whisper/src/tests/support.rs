//! The model and the calls that the tests share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lariat_core::{
    AudioSource, Backend, CancelToken, Job, LoadSpec, ModelConfig, Monitor, Output, Provider,
    Result, Transcribe, TranscribeOptions, Transcript,
};
use lariat_fixtures::{WHISPER, checkpoint_folder, trace};

pub const PROVIDER: &dyn Provider = &crate::Whisper;

pub fn unwatched<T>(work: impl FnOnce(Monitor) -> T) -> T {
    work(Monitor { cancel: &CancelToken::default(), report: &drop })
}

pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| checkpoint_folder(WHISPER));
    &FOLDER
}

pub fn spec(folder: &Path) -> Result<LoadSpec> {
    let settings = ModelConfig::default().threads(1);
    Ok(LoadSpec { weights: PROVIDER.weight_files(folder)?, settings, ..LoadSpec::default() })
}

pub fn load(folder: &Path) -> Result<Box<dyn Backend>> {
    unwatched(|monitor| PROVIDER.load_checked(&spec(folder)?, monitor)).map(|loaded| loaded.backend)
}

pub fn job(audio: impl Into<AudioSource>, options: &TranscribeOptions) -> Job {
    Job::Transcribe(Transcribe { audio: audio.into(), options: options.clone() })
}

pub fn hear(
    backend: &mut dyn Backend,
    audio: impl Into<AudioSource>,
    options: &TranscribeOptions,
) -> Result<Transcript> {
    match trace(backend, &job(audio, options), |_| false).outcome.unwrap()? {
        Output::Transcript(transcript) => Ok(transcript),
        other => panic!("{other:?}"),
    }
}
