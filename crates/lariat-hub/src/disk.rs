//! File operations that survive a crash, with errors that name the file.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lariat_core::{CancelToken, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::wait::Background;

pub(crate) trait IoContext<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        self.map_err(|error| Error::download(format!("cannot {verb} {}: {error}", path.display())))
    }
}

/// The size of a regular file, through any link.
pub(crate) fn size(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

/// The last step of a path, or nothing when that is not UTF-8.
pub(crate) fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// What a folder holds, in order. A missing folder holds nothing.
pub(crate) fn children(dir: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()) {
        Err(error) if is_absent(&error) => Ok(Vec::new()),
        listed => {
            let mut paths: Vec<PathBuf> = listed.context("read", dir)?;
            paths.sort();
            Ok(paths)
        }
    }
}

/// The files and links at or under a path, in order.
pub(crate) fn files_under(path: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(path).follow_root_links(false).sort_by_file_name();
    let files = entries.into_iter().flatten().filter(|entry| !entry.file_type().is_dir());
    files.map(walkdir::DirEntry::into_path).collect()
}

/// `path` as the hub would spell it: relative to `dir`, with `/` between its steps.
pub(crate) fn relative_name(path: &Path, dir: &Path) -> Option<String> {
    Some(path.strip_prefix(dir).ok()?.to_str()?.replace(std::path::MAIN_SEPARATOR, "/"))
}

/// Whether this user is forbidden to make files in a folder, or to make the folder.
pub(crate) fn is_read_only(dir: &Path) -> bool {
    let existing = dir.ancestors().find(|dir| dir.exists()).unwrap_or(dir);
    tempfile::tempfile_in(existing).is_err_and(|error| is_forbidden(&error))
}

/// Whether a file is there, but closed to this user.
pub(crate) fn is_private(path: &Path) -> bool {
    File::open(path).is_err_and(|error| is_forbidden(&error))
}

pub(crate) fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).context("create", parent)?;
    Ok(parent)
}

pub(crate) fn open_for_append(path: &Path) -> Result<File> {
    create_parent(path)?;
    File::options().read(true).append(true).create(true).open(path).context("open", path)
}

/// Reads a record. One that is missing or damaged counts as absent, so that it is made again.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

pub(crate) fn write_json(path: &Path, record: &impl Serialize) -> Result<()> {
    let json = serde_json::to_vec_pretty(record).map_err(io::Error::from).context("write", path)?;
    write_atomically(path, &json)
}

/// Replaces a small file, so that a reader sees the old contents or the new.
pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<()> {
    // Opened here rather than by tempfile, whose mode 0600 would hide it in a shared cache.
    tempfile::Builder::new()
        .make_in(create_parent(path)?, |temporary| File::create_new(temporary))
        .and_then(|mut file| {
            file.write_all(contents)?;
            Ok(file.persist(path).map(drop)?)
        })
        .context("write", path)
}

/// Gives a finished file its real name, once all its bytes are on the disk.
pub(crate) fn publish(finished: &Path, destination: &Path, cancel: &CancelToken) -> Result<()> {
    let file = File::options().write(true).open(finished).context("open", finished)?;
    let flush = Background::spawn(move |result| drop(result.send(file.sync_all())))?;
    flush.next(cancel)?.context("write", finished)?;
    create_parent(destination)?;
    fs::rename(finished, destination).context("create", destination)
}

/// Deletes a file, link or folder if it is there, and returns the bytes freed. Follows no link.
pub(crate) fn remove(path: &Path) -> Result<u64> {
    let metadata = files_under(path).into_iter().filter_map(|file| file.symlink_metadata().ok());
    let bytes = metadata.filter(fs::Metadata::is_file).map(|metadata| metadata.len()).sum();
    let removed = path.symlink_metadata().and_then(|metadata| {
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    match removed {
        Err(error) if is_absent(&error) => Ok(0),
        removed => removed.context("remove", path).map(|()| bytes),
    }
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
