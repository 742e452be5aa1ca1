//! An output file that takes the place of the old one only when it is whole.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::failure::{Failure, Result};

pub struct AtomicFile {
    file: File,
    /// The temporary file and its destination. A device or a pipe is written directly.
    rename: Option<(TempPath, PathBuf)>,
}

impl AtomicFile {
    /// Fails at once if `path` cannot be written.
    pub fn of(path: &Path) -> Result<Self> {
        Self::open(path).map_err(|error| {
            Failure::Usage(format!("{} cannot be written: {}", path.display(), error.kind()))
        })
    }

    fn open(path: &Path) -> io::Result<Self> {
        let (target, permissions) = match File::options().write(true).open(path) {
            Ok(file) if !file.metadata()?.is_file() => return Ok(Self { file, rename: None }),
            // A link stays a link.
            Ok(file) => (fs::canonicalize(path)?, Some(file.metadata()?.permissions())),
            Err(error) if error.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
            Err(error) => return Err(error),
        };
        let folder = target.parent().ok_or(io::ErrorKind::NotFound)?;
        let mut builder = tempfile::Builder::new();
        let temporary =
            builder.prefix(".lariat-").make_in(folder, |temporary| File::create_new(temporary))?;
        let (file, temporary) = temporary.into_parts();
        permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
        Ok(Self { file, rename: Some((temporary, target)) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn commit(self) -> io::Result<()> {
        let Some((mut temporary, target)) = self.rename else { return Ok(()) };
        // Unlike tempfile's, this rename takes long paths on Windows, and files that are open.
        fs::rename(&temporary, target).map(|()| temporary.disable_cleanup(true))
    }
}
