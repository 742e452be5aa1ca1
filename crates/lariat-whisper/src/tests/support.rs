//! The model and the calls that the tests share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use lariat_core::{
    AudioSource, Backend, CancelToken, Job, LoadSpec, Monitor, Output, Result, TranscribeOptions,
    Transcript,
};
use lariat_fixtures::{WHISPER, trace};
use lariat_hub::{Resolved, Store};

pub fn unwatched<T>(work: impl FnOnce(Monitor) -> T) -> T {
    work(Monitor { cancel: &CancelToken::default(), report: &drop })
}

pub fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        match unwatched(|monitor| Store::from_env()?.resolve(WHISPER, false, monitor)).unwrap() {
            Resolved::Checkpoint(checkpoint) => checkpoint.dir,
            other => panic!("{other:?}"),
        }
    });
    &FOLDER
}

pub fn spec(folder: &Path) -> Result<LoadSpec> {
    Ok(LoadSpec { weights: crate::weight_files(folder)?, threads: Some(1), ..LoadSpec::default() })
}

pub fn load(folder: &Path) -> Result<Box<dyn Backend>> {
    unwatched(|monitor| crate::load(&spec(folder)?, monitor))
}

pub fn job(audio: impl Into<AudioSource>, options: &TranscribeOptions) -> Job {
    Job::Transcribe { audio: audio.into(), options: options.clone() }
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
