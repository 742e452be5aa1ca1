//! Real models, for tests that need their files and not an engine.

use std::path::PathBuf;

use lariat_core::{CancelToken, Monitor};
use lariat_hub::{Resolved, Store};

/// The folder of a safetensors repository, which is downloaded on first use.
pub fn checkpoint_folder(source: &str) -> PathBuf {
    match resolve(source) {
        Resolved::Checkpoint(checkpoint) => checkpoint.dir,
        other => panic!("{source} is not safetensors: {other:?}"),
    }
}

/// The file of a model that needs no import, which is downloaded on first use.
pub fn model_file(source: &str) -> PathBuf {
    match resolve(source) {
        Resolved::Files { mut weights, .. } => weights.remove(0),
        other => panic!("{source} is not a file: {other:?}"),
    }
}

fn resolve(source: &str) -> Resolved {
    let monitor = Monitor { cancel: &CancelToken::default(), report: &drop };
    Store::from_env().and_then(|store| store.resolve(source, false, monitor)).unwrap()
}
