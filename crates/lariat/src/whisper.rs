//! Sends Whisper checkpoints to their own runtime, with no import.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lariat_core::{Error, ModelConfig, Result};
use lariat_hub::Checkpoint;
#[cfg(feature = "whisper")]
pub use lariat_whisper::check;
#[cfg(feature = "whisper")]
use lariat_whisper::weight_files;
use serde_json::Value;

/// Whisper's `config.json` is 2 KB.
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// A `config.json` that cannot be read is left for import to explain.
pub fn is_in(folder: &Path) -> bool {
    let text = File::open(folder.join("config.json"))
        .and_then(|file| io::read_to_string(file.take(MAX_CONFIG_BYTES)))
        .unwrap_or_default();
    serde_json::from_str::<Value>(text.trim_start_matches('\u{FEFF}'))
        .is_ok_and(|config| config["model_type"] == "whisper")
}

pub fn files(checkpoint: &Checkpoint, model: &ModelConfig) -> Result<Vec<PathBuf>> {
    if model.quantization.is_some() || checkpoint.quantization.is_some() {
        return Err(Error::invalid("quantization", "Whisper runs as it is, with no import"));
    }
    check(&checkpoint.dir).and_then(|()| weight_files(&checkpoint.dir))
}

#[cfg(not(feature = "whisper"))]
pub fn check(_: &Path) -> Result<()> {
    Err(Error::unsupported("a Whisper model", "this build leaves out the `whisper` feature"))
}

#[cfg(not(feature = "whisper"))]
fn weight_files(folder: &Path) -> Result<Vec<PathBuf>> {
    check(folder).map(|()| Vec::new())
}
