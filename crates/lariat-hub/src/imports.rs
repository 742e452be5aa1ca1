//! The cache of checkpoints that were converted to GGUF.

use std::path::{Path, PathBuf};

use lariat_core::{Error, Monitor, Result};
use serde::{Deserialize, Serialize};

use crate::digest::short_hash;
use crate::home::{Home, RECORD};
use crate::source::is_word;
use crate::{Checkpoint, Entry, disk};

/// Ends the recipe of a projector, which is kept and removed with the model of its variant.
pub(crate) const PROJECTOR: &str = ".mmproj";

#[derive(Serialize, Deserialize)]
struct Record {
    source: String,
}

/// All imports of one repository revision or local folder.
pub(crate) struct Imports<'a> {
    home: &'a Home,
    dir: PathBuf,
}

impl<'a> Imports<'a> {
    pub fn of(origin: &str, home: &'a Home) -> Self {
        Self { home, dir: home.imports().join(short_hash(origin)) }
    }

    pub fn all(home: &'a Home) -> Result<Vec<Self>> {
        let dirs = disk::children(&home.imports())?.into_iter().filter(|dir| dir.is_dir());
        Ok(dirs.map(|dir| Self { home, dir }).collect())
    }

    pub fn origin(&self) -> Option<String> {
        disk::read_json(&self.dir.join(RECORD)).map(|record: Record| record.source)
    }

    pub fn get_or_build(
        &self,
        checkpoint: &Checkpoint,
        recipe: &str,
        monitor: Monitor,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        if !is_word(recipe) {
            return Err(Error::invalid("recipe", format!("{recipe:?} is not a name like Q8_0-v1")));
        }
        let model = self.dir.join(format!("{}-{recipe}.gguf", checkpoint.fingerprint));
        let is_built = |path: &Path| disk::size(path).is_some_and(|size| size > 0);
        if is_built(&model) {
            return Ok(model);
        }
        let _lock = self.home.lock(&self.dir, &checkpoint.origin, monitor)?;
        if is_built(&model) {
            return Ok(model);
        }
        // A folder, so that whatever else a killed builder made beside its file goes too.
        let scratch = self.dir.join("building");
        let temporary = scratch.join("model.gguf");
        let built = (|| {
            disk::remove(&scratch)?;
            disk::write_json(
                &self.dir.join(RECORD),
                &Record { source: checkpoint.origin.clone() },
            )?;
            disk::create_parent(&temporary)?;
            build(&temporary)?;
            if !is_built(&temporary) {
                return Err(Error::model(format!("importing {} made no file", checkpoint.origin)));
            }
            disk::publish(&temporary, &model, monitor.cancel)
        })();

        #[cfg(target_os = "emscripten")]
        let built = built.map_err(crate::browser_limits::explain_import);

        let mut obsolete = vec![scratch];
        if built.is_ok() {
            obsolete.extend(self.models().into_iter().filter(|old| supersedes(&model, old)));
        } else if self.models().is_empty() {
            obsolete.push(self.dir.clone());
        }
        // Windows keeps a file that is loaded. That must not fail this import.
        for error in obsolete.iter().filter_map(|path| disk::remove(path).err()) {
            tracing::warn!("{error}");
        }
        built.map(|()| model)
    }

    pub fn exist(&self) -> bool {
        self.dir.exists()
    }

    /// Whether any import is finished.
    pub fn has_model(&self) -> bool {
        self.models().iter().any(|file| !is_projector(file))
    }

    /// Removes one variant, or all. Returns the bytes freed, or `None` if there was nothing.
    pub fn remove(&self, variant: Option<&str>, monitor: Monitor) -> Result<Option<u64>> {
        if !self.exist() {
            return Ok(None);
        }
        let _lock = self.home.lock(&self.dir, &self.origin().unwrap_or_default(), monitor)?;
        let (mut doomed, kept): (Vec<_>, Vec<_>) = self.models().into_iter().partition(|model| {
            variant.is_none_or(|variant| variant.eq_ignore_ascii_case(parse_name(model).1))
        });
        if kept.is_empty() {
            doomed.push(self.dir.clone());
        }
        doomed.iter().map(|path| disk::remove(path)).reduce(|a, b| Ok(a? + b?)).transpose()
    }

    /// Complete if a local folder's import is finished. A repository's own entry decides for it.
    pub fn entry(&self) -> Entry {
        let origin = self.origin();
        let is_local = origin.as_ref().is_some_and(|origin| Path::new(origin).is_dir());
        let mut files = disk::files_under(&self.dir);
        files.retain(|file| disk::name(file) != RECORD);
        let source = origin.unwrap_or_else(|| self.dir.display().to_string());
        Entry::new(source, files, is_local && self.has_model())
    }

    fn models(&self) -> Vec<PathBuf> {
        let mut files = disk::files_under(&self.dir);
        files
            .retain(|file| file.parent() == Some(&self.dir) && disk::name(file).ends_with(".gguf"));
        files
    }
}

/// The fingerprint and the variant in `<fingerprint>-<variant>-<converter version>.gguf`.
fn parse_name(model: &Path) -> (&str, &str) {
    let stem = disk::name(model).trim_end_matches(".gguf");
    let (fingerprint, recipe) = stem.split_once('-').unwrap_or((stem, ""));
    (fingerprint, recipe.rsplit_once('-').map_or(recipe, |(variant, _)| variant))
}

fn is_projector(file: &Path) -> bool {
    disk::name(file).trim_end_matches(".gguf").ends_with(PROJECTOR)
}

/// Whether `old` came from other contents, or is the same file from another converter.
fn supersedes(new: &Path, old: &Path) -> bool {
    let (fingerprint, variant) = parse_name(new);
    let (old_fingerprint, old_variant) = parse_name(old);
    let same_purpose = old_variant == variant && is_projector(old) == is_projector(new);
    old != new && (old_fingerprint != fingerprint || same_purpose)
}
