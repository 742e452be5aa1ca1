//! Tells which provider a model is for, or what a file is instead of a model.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use lariat_core::{Error, Provider, Result, Signature};
use serde_json::Value;

use crate::providers;

/// A model's `config.json` has a few KB.
const MAX_CONFIG_BYTES: u64 = 1 << 20;

/// Models that users meet in builds without their backend, and the cargo feature that adds it.
const OPTIONAL: [(&str, &str, Signature); 4] = [
    ("a GGUF model", "llama", Signature::Magic(b"GGUF")),
    ("a LiteRT-LM bundle", "litert", Signature::Magic(b"LITERTLM")),
    ("a Whisper model", "whisper", Signature::ModelType("whisper")),
    ("an ONNX model", "voice", Signature::Onnx),
];

/// The provider of a file, by its first bytes.
pub fn provider_of_file(path: &Path) -> Result<&'static dyn Provider> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .map_err(|error| Error::model(format!("{} cannot be read: {error}", path.display())))?;
    provider_with(|signature| signature.marks(&start))?
        .ok_or_else(|| Error::model(format!("{} {}", path.display(), describe(&start))))
}

/// The provider that runs a folder of safetensors as it is. With none, the folder is for import,
/// which also explains a `config.json` that cannot be read.
pub fn provider_of_folder(folder: &Path) -> Result<Option<&'static dyn Provider>> {
    let text = File::open(folder.join("config.json"))
        .and_then(|file| io::read_to_string(file.take(MAX_CONFIG_BYTES)))
        .unwrap_or_default();
    let config: Value =
        serde_json::from_str(text.trim_start_matches('\u{FEFF}')).unwrap_or_default();
    provider_with(
        |signature| matches!(signature, Signature::ModelType(kind) if config["model_type"] == kind),
    )
}

fn provider_with(matches: impl Fn(Signature) -> bool) -> Result<Option<&'static dyn Provider>> {
    let found = providers::find(|provider| matches(provider.signature()));
    match OPTIONAL.iter().find(|(.., signature)| found.is_none() && matches(*signature)) {
        Some((model, feature, _)) => {
            let build = if cfg!(target_family = "wasm") { "the browser's" } else { "this" };
            Err(Error::unsupported(
                model,
                format!("{build} build leaves out the `{feature}` feature"),
            ))
        }
        None => Ok(found),
    }
}

fn magic(signature: Signature) -> Option<&'static [u8]> {
    if let Signature::Magic(magic) = signature { Some(magic) } else { None }
}

fn describe(start: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(start).to_lowercase();
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    let mut magics = providers::ALL.iter().filter_map(|provider| magic(provider.signature()));
    if start.is_empty() {
        "is empty"
    } else if magics.any(|magic| magic.starts_with(start)) {
        "is cut short, as by an unfinished download"
    } else if text.starts_with("version https://git-lfs") {
        "is a Git LFS pointer, not the model itself; run `git lfs pull`, or use an hf:// source"
    } else if text.starts_with('<')
        && ["<!doctype html", "<html", "<head"].iter().any(|tag| text.contains(tag))
    {
        "is an HTML page, not a model; the link that it came from leads to a web page"
    } else if start.get(8..10) == Some(b"{\"") {
        "is a safetensors file; name the folder that holds it and its config.json"
    } else {
        "is not a model: it does not start as a GGUF file, a LiteRT-LM bundle or an ONNX file does"
    }
}
