//! Notices when a loaded model's files are written to.
//!
//! Weights are mapped, so a write in place changes them under the model. Replacing a file by a
//! rename does not, and is not noticed: the handles here stay with the old one.

use std::fs::File;
use std::path::PathBuf;
use std::time::SystemTime;

use lariat_core::{Error, LoadSpec, Result};

type Version = Option<(u64, SystemTime)>;

pub struct ModelFiles(Vec<(PathBuf, File, Version)>);

impl ModelFiles {
    /// A file that cannot be opened is left for the load to report.
    pub fn open(spec: &LoadSpec) -> Self {
        let open = |path: &PathBuf| {
            let file = File::open(path).ok()?;
            let version = version_of(&file);
            Some((path.clone(), file, version))
        };
        Self(spec.files().filter(|path| path.is_file()).filter_map(open).collect())
    }

    pub fn check(&self) -> Result<()> {
        match self.0.iter().find(|(_, file, version)| version_of(file) != *version) {
            Some((path, ..)) => Err(Error::model(format!(
                "{} was overwritten while the model was running; later requests load it again",
                path.file_name().unwrap_or_default().display()
            ))),
            None => Ok(()),
        }
    }
}

fn version_of(file: &File) -> Version {
    let about = file.metadata().ok()?;
    Some((about.len(), about.modified().ok()?))
}
