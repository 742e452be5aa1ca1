//! The entry point, which sends each kind of source to its module.

use std::fmt;
use std::path::{self, Path, PathBuf};

use lariat_core::{Error, Monitor, Quantization, Result};

use crate::home::Home;
use crate::imports::{Imports, PROJECTOR};
use crate::net::Client;
use crate::source::{HubSource, Part, Source};
use crate::urls::{self, UrlEntry};
use crate::{Checkpoint, Entry, Resolved, Settings, hub, local, redact};

/// The model caches, and the means to fill them. Any number of threads and processes may share them.
#[derive(Clone)]
pub struct Store {
    settings: Settings,
    client: Client,
    check_file: CheckFile,
}

/// Can refuse a model by a file that is about to be downloaded: by its name, or by those beside it.
pub type CheckFile = fn(&Path) -> Result<()>;

impl Store {
    /// A store with [`Settings::from_env`].
    pub fn from_env() -> Result<Self> {
        Self::new(Settings::from_env()?)
    }

    /// Checks the settings. Nothing is created until it is needed.
    pub fn new(mut settings: Settings) -> Result<Self> {
        // Resolved paths go to worker processes, whose working folder may differ.
        let absolute = |name, dir| path::absolute(dir).map_err(|error| Error::invalid(name, error));
        settings.home = absolute("LARIAT_HOME", settings.home)?;
        settings.hub_cache = absolute("HF_HUB_CACHE", settings.hub_cache)?;
        Ok(Self { client: Client::new(&settings)?, settings, check_file: |_| Ok(()) })
    }

    /// The same store, which downloads no more of a model once `check_file` refuses one of its files.
    #[must_use]
    pub fn checking_files(self, check_file: CheckFile) -> Self {
        Self { check_file, ..self }
    }

    /// Lariat's own folder.
    pub fn home(&self) -> &Path {
        &self.settings.home
    }

    /// The Hugging Face cache.
    pub fn hub_cache(&self) -> &Path {
        &self.settings.hub_cache
    }

    /// Whether requests are forbidden.
    pub fn is_offline(&self) -> bool {
        self.settings.offline
    }

    /// The local files of a source, downloading what is missing.
    ///
    /// A cached source needs no network, unless `refresh` asks to look for a newer revision.
    /// An offline store never looks.
    pub fn resolve(&self, source: &str, refresh: bool, monitor: Monitor) -> Result<Resolved> {
        self.resolve_checked(source, refresh, monitor, &|_| Ok(()))
    }

    /// Like [`Self::resolve`], but `check` can refuse a checkpoint before its weights are fetched.
    ///
    /// It is given the snapshot folder, with the configuration and the tokenizer in it. It is not
    /// called when there are no safetensors to download.
    pub fn resolve_checked(
        &self,
        source: &str,
        refresh: bool,
        monitor: Monitor,
        check: &dyn Fn(&Path) -> Result<()>,
    ) -> Result<Resolved> {
        monitor.cancel.check()?;
        let use_cache = !refresh || self.is_offline();
        match Source::parse(source)? {
            Source::Local(path) => local::resolve(path, monitor.cancel),
            Source::Url(url) => {
                let home = Home::new(self.home());
                let entry = UrlEntry::new(&url, &home)?;
                match entry.cached().filter(|_| use_cache || url.pin.is_some()) {
                    Some(resolved) => Ok(resolved),
                    None if self.is_offline() => Err(entry.offline_error()),
                    None => entry.download(&self.client, refresh, self.check_file, monitor),
                }
            }
            Source::Hub(source) => {
                let pull = hub::Pull::new(&source, self.hub_cache(), monitor);
                match if use_cache { pull.cached(self.is_offline())? } else { None } {
                    Some(resolved) => Ok(resolved),
                    None if self.is_offline() => Err(pull.offline_error()),
                    None => pull.download(&self.client, self.check_file, check),
                }
            }
        }
    }

    /// The GGUF file that `recipe` makes of a checkpoint, built by `build` unless it is cached.
    ///
    /// `recipe` is `<variant>-<converter version>`, such as `Q8_0-v1`. `build` writes to the path it
    /// is given, under a lock across processes. Its result replaces the imports of the checkpoint's
    /// earlier contents, and the same variant from other converter versions.
    pub fn imported(
        &self,
        checkpoint: &Checkpoint,
        recipe: &str,
        monitor: Monitor,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        let home = Home::new(self.home());
        Imports::of(&checkpoint.origin, &home).get_or_build(checkpoint, recipe, monitor, build)
    }

    /// As [`imported`](Self::imported), for the projector that goes with that file.
    pub fn imported_projector(
        &self,
        checkpoint: &Checkpoint,
        recipe: &str,
        monitor: Monitor,
        build: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<PathBuf> {
        self.imported(checkpoint, &format!("{recipe}{PROJECTOR}"), monitor, build)
    }

    /// The cached models, in the order of their sources. Partial and broken ones are included.
    pub fn list(&self) -> Result<Vec<Entry>> {
        self.list_checked(&|_| Ok(()))
    }

    /// Like [`Self::list`], but marks the repositories whose checkpoints `check` refuses.
    ///
    /// `check` is as for [`Self::resolve_checked`]. It is not called for one that has an import.
    pub fn list_checked(&self, check: &dyn Fn(&Path) -> Result<()>) -> Result<Vec<Entry>> {
        let home = Home::new(self.home());
        let check = |source: &str, dir: &Path| {
            if Imports::of(source, &home).has_model() { Ok(()) } else { check(dir) }
        };
        let mut entries = hub::list(self.hub_cache(), &check)?;
        entries.extend(urls::list(&home)?);
        for import in Imports::all(&home)?.iter().map(Imports::entry) {
            match entries.iter_mut().find(|entry| entry.source == import.source) {
                Some(checkpoint) => {
                    checkpoint.bytes += import.bytes;
                    checkpoint.files.extend(import.files);
                }
                None => entries.push(import),
            }
        }
        entries.sort_by(|a, b| a.source.cmp(&b.source));
        Ok(entries)
    }

    /// Deletes a source's downloads and imports, and returns the bytes freed.
    ///
    /// A bare `hf://owner/repo` means every revision and file of it. Of a local folder, only the
    /// imports go. It is an [`Error::Model`] if the cache has nothing of the source.
    pub fn remove(&self, source: &str, monitor: Monitor) -> Result<u64> {
        monitor.cancel.check()?;
        let home = Home::new(self.home());
        let freed = match Source::parse(source)? {
            Source::Hub(source) => self.remove_from_hub(&source, &home, monitor)?,
            Source::Url(url) => UrlEntry::new(&url, &home)?.remove(monitor)?,
            Source::Local(path) if home.is_entry(path.as_ref()) => {
                home.remove(&[path.into()], monitor)?
            }
            Source::Local(path) => {
                let (dir, part) = local::split_suffix(path);
                let imports = Imports::of(&local::origin(dir), &home);
                imports.remove(part.quantization().as_deref(), monitor)?
            }
        };
        freed.ok_or_else(|| {
            let note =
                if Path::new(source).exists() { "; local files are never deleted" } else { "" };
            Error::model(format!("the cache holds nothing of {}{note}", redact(source)))
        })
    }

    fn remove_from_hub(
        &self,
        source: &HubSource,
        home: &Home,
        monitor: Monitor,
    ) -> Result<Option<u64>> {
        let imports = Imports::of(&source.origin(), home);
        let mut freed = vec![hub::remove(source, self.hub_cache(), monitor)?];
        match &source.part {
            Part::Default => freed.push(imports.remove(None, monitor)?),
            Part::Quantization(variant) if variant.parse::<Quantization>().is_ok() => {
                let of_variant = imports.remove(Some(variant), monitor)?;
                freed.push(of_variant);
                // The safetensors go with their last import.
                if of_variant.is_some() && !imports.exist() {
                    let revision = Some(source.revision().to_owned());
                    let snapshot = HubSource { revision, ..source.with_part(Part::Default) };
                    freed.push(hub::remove(&snapshot, self.hub_cache(), monitor)?);
                }
            }
            _ => {}
        }
        if source.part == Part::Default && source.revision.is_none() {
            let other_revision = format!("{source}@");
            for imports in Imports::all(home)? {
                if imports.origin().is_some_and(|origin| origin.starts_with(&other_revision)) {
                    freed.push(imports.remove(None, monitor)?);
                }
            }
        }
        Ok(freed.into_iter().flatten().reduce(|a, b| a + b))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Store").field(&self.settings).finish()
    }
}
