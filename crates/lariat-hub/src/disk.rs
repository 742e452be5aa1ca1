//! File operations that survive a crash, with errors that name the file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use lariat_core::{CancelToken, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;
use walkdir::WalkDir;

use crate::wait::Background;

const REPLACED: &str = "replaced";

pub(crate) trait IoContext<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn context(self, verb: &str, path: &Path) -> Result<T> {
        #[cfg(target_os = "emscripten")]
        if self.as_ref().is_err_and(|error| error.kind() == ErrorKind::StorageFull) {
            return Err(crate::browser_limits::full_storage(&format!("{verb} {}", path.display())));
        }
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
            // Unlike tempfile's, this rename takes long paths on Windows, and files that are open.
            fs::rename(file.path(), path)?;
            file.disable_cleanup(true);
            Ok(())
        })
        .context("write", path)
}

/// Gives a finished file its real name, once all its bytes are on the disk.
pub(crate) fn publish(finished: &Path, destination: &Path, cancel: &CancelToken) -> Result<()> {
    let file = File::options().write(true).open(finished).context("open", finished)?;
    let flush = Background::spawn(move |result| drop(result.send(file.sync_all())))?;
    flush.next(cancel)?.context("write", finished)?;
    create_parent(destination)?;
    if cfg!(windows) {
        replace_by_moving_aside(finished, destination)
    } else {
        fs::rename(finished, destination)
    }
    .context("create", destination)
}

/// Windows neither replaces nor deletes a file that is mapped, but lets it be renamed. What is
/// moved aside is deleted by the first replacement after its model has been unloaded.
fn replace_by_moving_aside(finished: &Path, destination: &Path) -> io::Result<()> {
    let aside = |number: usize| destination.with_added_extension(format!("{number}.{REPLACED}"));
    let replaced = fs::rename(finished, destination).or_else(|refusal| {
        let free = (0..).map(aside).find(|path| !path.exists()).unwrap_or_default();
        fs::rename(destination, &free).map_err(|_| refusal)?;
        fs::rename(finished, destination).inspect_err(|_| drop(fs::rename(&free, destination)))
    });
    let beside = destination.parent().and_then(|dir| children(dir).ok()).unwrap_or_default();
    for old in beside.iter().filter(|file| file.extension().is_some_and(|it| it == REPLACED)) {
        let _ = fs::remove_file(old);
    }
    replaced
}

/// The bytes at or under a path. A file with several hard links counts once.
pub(crate) fn stored_bytes(path: &Path) -> u64 {
    let mut by_size = BTreeMap::<u64, Vec<PathBuf>>::new();
    for file in files_under(path) {
        let Some(about) = file.symlink_metadata().ok().filter(fs::Metadata::is_file) else {
            continue;
        };
        let seen = by_size.entry(about.len()).or_default();
        if !seen.iter().any(|other| same_file::is_same_file(other, &file).unwrap_or(false)) {
            seen.push(file);
        }
    }
    by_size.iter().map(|(size, files)| size * files.len() as u64).sum()
}

/// Deletes a file, link or folder if it is there, and returns the bytes freed. Follows no link.
pub(crate) fn remove(path: &Path) -> Result<u64> {
    let bytes = stored_bytes(path);
    let removed = path.symlink_metadata().and_then(|metadata| {
        if metadata.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    });
    match removed {
        Err(error) if is_absent(&error) => Ok(0),
        Err(error) if cfg!(windows) && is_forbidden(&error) => Err(Error::download(format!(
            "cannot remove {}: {error}; Windows keeps a model's file while a program has it loaded",
            path.display()
        ))),
        removed => removed.context("remove", path).map(|()| bytes),
    }
}

fn is_forbidden(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

#[test]
fn a_file_with_two_hard_links_is_freed_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    fs::write(file("blob"), "12345").unwrap();
    fs::write(file("other"), "12345").unwrap();
    fs::hard_link(file("blob"), file("snapshot")).unwrap();
    assert_eq!(remove(folder.path()), Ok(10));
}

#[test]
fn a_destination_that_cannot_be_replaced_is_moved_aside() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name| folder.path().join(name);
    // No system renames a file over a folder.
    fs::create_dir(file("a.gguf")).unwrap();
    fs::write(file("b.gguf.0.replaced"), "unloaded since").unwrap();
    fs::write(file("finished"), "new").unwrap();
    replace_by_moving_aside(&file("finished"), &file("a.gguf")).unwrap();
    assert_eq!(fs::read_to_string(file("a.gguf")).unwrap(), "new");
    assert_eq!(children(folder.path()).unwrap(), [file("a.gguf"), file("a.gguf.0.replaced")]);
}
