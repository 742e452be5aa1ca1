//! Opens a checkpoint's files, and names the file and the cause when one is damaged.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use lariat_core::{CancelToken, Error, Result};
use serde::de::DeserializeOwned;

use crate::damage::damaged;
use crate::settings::Settings;

/// Text files are parsed in memory. A tokenizer of 262,000 entries takes about a quarter of this.
const MAX_TEXT_BYTES: u64 = 128 << 20;
const LFS_POINTER: &[u8] = b"version https://git-lfs";

/// A checkpoint's folder. Reading from it stops on a cancel.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    dir: &'a Path,
    pub cancel: &'a CancelToken,
}

impl<'a> Folder<'a> {
    pub fn new(dir: &'a Path, cancel: &'a CancelToken) -> Self {
        Self { dir, cancel }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// A link whose target is gone counts as present, so that it is reported and not passed over.
    pub fn has(&self, name: &str) -> bool {
        self.path(name).symlink_metadata().is_ok()
    }

    /// Opens a file and gives its length.
    fn open(&self, name: &str) -> Result<(File, u64)> {
        self.cancel.check()?;
        let path = self.path(name);
        let open = || {
            let mut file = File::open(&path)?;
            let mut start = Vec::new();
            file.by_ref().take(LFS_POINTER.len() as u64).read_to_end(&mut start)?;
            if start == LFS_POINTER {
                return Err(io::Error::other("this is a Git LFS pointer; run `git lfs pull`"));
            }
            file.rewind()?;
            let len = file.metadata()?.len();
            Ok((file, len))
        };
        open().map_err(|error| damaged(&path, error))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        io::read_to_string(self.decoded(name)?).map_err(|error| self.failed(name, error))
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        serde_json::from_reader(BufReader::new(self.decoded(name)?)).map_err(|error| {
            if error.is_eof() {
                self.failed(name, format!("the file is cut short ({error})"))
            } else {
                self.failed(name, error)
            }
        })
    }

    pub fn settings(&self, name: &str) -> Result<Settings> {
        Ok(Settings::new(self.path(name), self.json(name)?))
    }

    pub fn settings_or_empty(&self, name: &str) -> Result<Settings> {
        if self.has(name) {
            self.settings(name)
        } else {
            Ok(Settings::new(self.path(name), serde_json::Map::new()))
        }
    }

    fn decoded(&self, name: &str) -> Result<impl Read> {
        let (file, len) = self.open(name)?;
        if len > MAX_TEXT_BYTES {
            let cause = format!("{len} bytes is over the limit of {MAX_TEXT_BYTES}");
            return Err(damaged(&self.path(name), cause));
        }
        let file = Cancellable { file, cancel: self.cancel };
        Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
    }

    fn failed(&self, name: &str, cause: impl Display) -> Error {
        self.cancel.check().err().unwrap_or_else(|| damaged(&self.path(name), cause))
    }
}

/// Lets a cancel end a parse, which takes tenths of a second on a large tokenizer.
struct Cancellable<'a> {
    file: File,
    cancel: &'a CancelToken,
}

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.cancel.check().map_err(io::Error::other)?;
        self.file.read(buffer)
    }
}
