//! Tells from a file's first bytes which runtime it is for, or what it is instead of a model.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use lariat_core::{Error, Result, Runtime};

pub fn runtime_for(path: &Path) -> Result<Runtime> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(512).read_to_end(&mut start))
        .map_err(|error| Error::model(format!("{} cannot be read: {error}", path.display())))?;
    if start.starts_with(b"GGUF") {
        return Ok(Runtime::LlamaCpp);
    }
    if start.starts_with(b"LITERTLM") {
        return Ok(Runtime::LiteRtLm);
    }
    Err(Error::model(format!("{} {}", path.display(), describe(&start))))
}

fn describe(start: &[u8]) -> &'static str {
    let text = String::from_utf8_lossy(start).to_lowercase();
    let text = text.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{FEFF}');
    if start.is_empty() {
        "is empty"
    } else if b"GGUF".starts_with(start) || b"LITERTLM".starts_with(start) {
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
        "is not a model: it does not start as a GGUF file or a LiteRT-LM bundle does"
    }
}
