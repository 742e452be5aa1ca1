//! This backend's part of `LARIAT_HOME`.
//!
//! ```text
//! v1/runtimes/litert-<version>-<os>-<arch>/<library>, library.sha256
//! v1/compiled/<key>/whole.json, <LiteRT-LM's own files>
//! v1/compiled/<key>.lock
//! ```

use std::env::consts::{ARCH, OS};
use std::path::{Path, PathBuf};

use lariat_core::{Error, Result};

/// The release of LiteRT-LM whose calls this crate makes.
pub const RUNTIME_VERSION: &str = "0.18.1";

pub(crate) const LIBRARY_NAME: &str = if cfg!(windows) {
    "litert-lm.dll"
} else if cfg!(target_vendor = "apple") {
    "liblitert-lm.dylib"
} else {
    "liblitert-lm.so"
};

const OVERRIDE: &str = "LARIAT_LITERT_LIB";

/// Where the runtime and its compile caches are kept.
pub struct Home(PathBuf);

impl Home {
    /// `lariat_home` need not exist yet.
    pub fn new(lariat_home: &Path) -> Self {
        Self(lariat_home.join("v1"))
    }

    /// The library that a load would use, or an error that says how to get one.
    pub fn library(&self) -> Result<PathBuf> {
        let install = "`lariat runtime install litert`";
        let (path, reason) = match std::env::var_os(OVERRIDE).filter(|path| !path.is_empty()) {
            Some(path) => {
                let reason = format!(
                    "{OVERRIDE} names {}, which is not a file; correct it, or unset it and run {install}",
                    path.display()
                );
                (PathBuf::from(path), reason)
            }
            None => (
                self.runtime().join(LIBRARY_NAME),
                format!("its runtime is not installed; run {install}"),
            ),
        };
        // The loader would search the system's folders for a bare name.
        let found = std::path::absolute(path).ok().filter(|path| path.is_file());
        found.ok_or_else(|| Error::unsupported("a LiteRT-LM bundle", reason))
    }

    /// Machines of different kinds can share a home folder.
    pub(crate) fn runtime(&self) -> PathBuf {
        self.0.join("runtimes").join(format!("litert-{RUNTIME_VERSION}-{OS}-{ARCH}"))
    }

    pub(crate) fn compiled(&self) -> PathBuf {
        self.0.join("compiled")
    }
}
