//! Real models, for tests that need their files and not an engine.

use std::path::PathBuf;

use lariat_core::{CancelToken, Monitor};
use lariat_hub::{Resolved, Store};

/// The folder of a safetensors repository, which is downloaded on first use.
pub fn checkpoint_folder(source: &str) -> PathBuf {
    let monitor = Monitor { cancel: &CancelToken::default(), report: &drop };
    match Store::from_env().and_then(|store| store.resolve(source, false, monitor)).unwrap() {
        Resolved::Checkpoint(checkpoint) => checkpoint.dir,
        other => panic!("{source} is not safetensors: {other:?}"),
    }
}
