//! Sources that are the user's own files. Nothing here writes.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use std::time::UNIX_EPOCH;

use lariat_core::{CancelToken, Error, Result};
use walkdir::WalkDir;

use crate::digest::short_hash;
use crate::select::{MAX_FILES, select};
use crate::source::{Part, is_repo, is_word};
use crate::{Resolved, disk, shards};

/// Reaches `Q4_K_M/model.gguf` and `1_Pooling/config.json` without searching a whole disk.
const MAX_DEPTH: usize = 2;

pub(crate) fn resolve(source: &str, cancel: &CancelToken) -> Result<Resolved> {
    let (path, part) = split_suffix(source);
    let metadata = fs::metadata(path).map_err(|error| unreadable(path, &error))?;
    // Not canonical: a link's name tells which shard it is, and its target's name may not.
    let path = path::absolute(path).map_err(|error| unreadable(path, &error))?;
    match (metadata.is_dir(), part) {
        (true, part) => folder(&path, &part, cancel),
        (false, Part::Default) if metadata.is_file() => file(path),
        (false, Part::Default) => Err(Error::model(format!("{source} is not a regular file"))),
        (false, _) => {
            Err(Error::invalid("source", format!("{source}: :QUANT needs a folder, not a file")))
        }
    }
}

/// Splits `folder:QUANT`, unless the whole text names something that exists.
pub(crate) fn split_suffix(source: &str) -> (&Path, Part) {
    match source.rsplit_once(':') {
        Some((path, tag)) if is_word(tag) && !path.is_empty() && !Path::new(source).exists() => {
            (Path::new(path), Part::Quantization(tag.into()))
        }
        _ => (Path::new(source), Part::Default),
    }
}

/// The one spelling of a folder that names its imports, even after the folder is deleted.
pub(crate) fn origin(dir: &Path) -> String {
    let full = fs::canonicalize(dir).or_else(|_| path::absolute(dir));
    full.as_deref().unwrap_or(dir).components().collect::<PathBuf>().display().to_string()
}

fn file(path: PathBuf) -> Result<Resolved> {
    let weights: Vec<_> = match disk::name(&path) {
        "" => vec![path],
        name => shards::all(name).iter().map(|shard| path.with_file_name(shard)).collect(),
    };
    match weights.iter().find(|shard| !shard.is_file()) {
        Some(shard) => Err(Error::model(format!("the shard {} is missing", shard.display()))),
        None => Ok(Resolved::Files { weights, projector: None }),
    }
}

fn folder(dir: &Path, part: &Part, cancel: &CancelToken) -> Result<Resolved> {
    let names = file_names(dir, cancel)?;
    let place = dir.display().to_string();
    let selection = select(&names.iter().map(String::as_str).collect(), part, &place)?;
    let mut stamps = String::new();
    for name in selection.names() {
        let path = dir.join(name);
        let stamp = change_stamp(&path).map_err(|error| unreadable(&path, &error))?;
        stamps += &format!("{name} {stamp}\n");
    }
    Ok(selection.locate(dir, part, origin(dir), short_hash(&stamps)))
}

fn file_names(dir: &Path, cancel: &CancelToken) -> Result<Vec<String>> {
    let walk = WalkDir::new(dir).max_depth(MAX_DEPTH).follow_links(true).into_iter();
    let visible =
        walk.filter_entry(|entry| entry.depth() == 0 || !disk::name(entry.path()).starts_with('.'));
    let mut names = Vec::new();
    for entry in visible {
        cancel.check()?;
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                names.extend(disk::relative_name(entry.path(), dir));
            }
            Err(error) if error.depth() == 0 => return Err(unreadable(dir, &error.into())),
            // A dangling link or a closed subfolder is no part of the model.
            _ => {}
        }
        if names.len() > MAX_FILES {
            let dir = dir.display();
            return Err(Error::model(format!("{dir} holds over {MAX_FILES} files; name one file")));
        }
    }
    Ok(names)
}

/// Text that changes when the file does. Hashing the contents would take seconds at every start.
fn change_stamp(path: &Path) -> io::Result<String> {
    let metadata = fs::metadata(path)?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default();
    let stamp = format!("{} {}", metadata.len(), modified.as_nanos());
    // A fine-tune has its base's size, and a copy can keep the old modification time. The inode's
    // change time cannot be kept.
    #[cfg(unix)]
    let stamp = {
        use std::os::unix::fs::MetadataExt;
        format!("{stamp} {}.{}", metadata.ctime(), metadata.ctime_nsec())
    };
    Ok(stamp)
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    let name = path.display().to_string();
    let is_file_name = [".gguf", ".litertlm", ".onnx"].iter().any(|suffix| name.ends_with(suffix));
    Error::model(match error.kind() {
        ErrorKind::NotFound if is_repo(&name) && !is_file_name => {
            format!("{name} does not exist; for a Hugging Face repository, write hf://{name}")
        }
        ErrorKind::NotFound => format!("{name} does not exist"),
        _ => format!("cannot read {name}: {error}"),
    })
}
