//! Real voices, and sentences to judge them by.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{model_file, words};

/// The default voice of the command line.
pub const PIPER: &str =
    "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx";
/// A man's voice, for the person who talks to the first.
pub const PIPER_JOHN: &str =
    "hf://rhasspy/piper-voices/en/en_US/john/medium/en_US-john-medium.onnx";
/// Kokoro's repository. See also [`Kokoro`].
pub const KOKORO: &str = "hf://onnx-community/Kokoro-82M-v1.0-ONNX";
/// The recogniser that voices are judged by.
pub const WHISPER_BASE: &str = "hf://openai/whisper-base";
/// Fifty lines, with numbers written as Whisper writes them.
pub const SENTENCES: &str = include_str!("../talk/fifty.txt");

/// Kokoro with its voices, in a folder that is laid out like its repository.
pub struct Kokoro {
    /// The ONNX file.
    pub model: PathBuf,
    /// The folder of `.bin` files.
    pub voices: PathBuf,
    _folder: TempDir,
}

impl Kokoro {
    /// `scripts/fetch-voices` downloads the voices on first use, to a folder below `cache`.
    pub fn new(cache: impl AsRef<Path>) -> Self {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/fetch-voices");
        let fetched = Command::new("bash").arg(script).arg(cache.as_ref()).output().unwrap();
        assert!(fetched.status.success(), "{}", String::from_utf8_lossy(&fetched.stderr));
        let folder = tempfile::tempdir().unwrap();
        let (model, voices) = (folder.path().join("onnx/model.onnx"), folder.path().join("voices"));
        std::fs::create_dir(folder.path().join("onnx")).unwrap();
        link(&model_file(KOKORO), &model);
        link(Path::new(String::from_utf8(fetched.stdout).unwrap().trim_end()), &voices);
        Self { model, voices, _folder: folder }
    }
}

#[allow(deprecated, reason = "it is the one call that links on every system")]
fn link(target: &Path, link: &Path) {
    std::fs::soft_link(target, link).unwrap();
}

/// The words that must be added, removed or changed to turn `heard` into `said`.
pub fn word_errors(said: &str, heard: &str) -> usize {
    let heard = words(heard);
    let mut row: Vec<_> = (0..=heard.len()).collect();
    for word in words(said) {
        let mut next = vec![row[0] + 1];
        for (at, other) in heard.iter().enumerate() {
            next.push(
                (row[at] + usize::from(word != *other)).min(row[at + 1] + 1).min(next[at] + 1),
            );
        }
        row = next;
    }
    row[heard.len()]
}
