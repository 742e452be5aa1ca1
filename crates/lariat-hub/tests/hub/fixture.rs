//! A mock, a scratch folder and a store that uses both.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use lariat_core::{CancelToken, ErrorKind, Monitor, Result};
use lariat_hub::{Checkpoint, Resolved, Settings, Store};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::mock::Mock;

pub const REPO: &str = "hf://owner/repo";
pub const MODEL: &str = "model-Q4_K_M.gguf";
pub const TOKEN: &str = "hf_SECRET";
pub const SIZE: usize = 100_000;

pub struct Fixture {
    pub mock: Mock,
    pub dir: TempDir,
    pub store: Store,
}

impl Fixture {
    /// A repository with [`MODEL`], holding `weights(0)`.
    pub fn new() -> Self {
        let fixture = Self::with_files(&[]);
        fixture.mock.put(MODEL, weights(0));
        fixture
    }

    /// A repository whose files each hold their own name.
    pub fn with_files(names: &[&str]) -> Self {
        let (mock, dir) = (Mock::start(), TempDir::new().unwrap());
        names.iter().for_each(|name| mock.put(name, *name));
        Self { store: Store::new(settings(&mock, dir.path())).unwrap(), mock, dir }
    }

    pub fn store_with(&self, change: impl FnOnce(&mut Settings)) -> Store {
        let mut settings = settings(&self.mock, self.dir.path());
        change(&mut settings);
        Store::new(settings).unwrap()
    }

    pub fn offline(&self) -> Store {
        self.store_with(|settings| settings.offline = true)
    }

    pub fn url(&self) -> String {
        format!("{}/files/{MODEL}", self.mock.url)
    }

    pub fn resolve(&self, source: &str) -> Result<Resolved> {
        self.store.resolve(source, false, quiet())
    }

    pub fn refresh(&self, source: &str) -> Result<Resolved> {
        self.store.resolve(source, true, quiet())
    }

    pub fn remove(&self, source: &str) -> Result<u64> {
        self.store.remove(source, quiet())
    }

    /// The contents of the source's first file.
    pub fn read(&self, source: &str) -> Vec<u8> {
        fs::read(&paths(self.resolve(source))[0]).unwrap()
    }

    pub fn checkpoint(&self, source: &str) -> Checkpoint {
        match self.resolve(source).unwrap() {
            Resolved::Checkpoint(checkpoint) => checkpoint,
            other => panic!("not a checkpoint: {other:?}"),
        }
    }

    /// Imports by writing `contents`, unless the import is cached.
    pub fn import(&self, source: &str, recipe: &str, contents: &str) -> PathBuf {
        let build = |path: &Path| write(path, contents);
        self.store.imported(&self.checkpoint(source), recipe, quiet(), build).unwrap()
    }

    /// A folder of the user's own, whose files each hold their own name.
    pub fn folder(&self, names: &[&str]) -> String {
        let folder = self.dir.path().canonicalize().unwrap().join("own");
        names.iter().for_each(|name| write(&folder.join(name), name).unwrap());
        folder.to_str().unwrap().to_owned()
    }

    /// Each entry's source, and whether it is complete.
    pub fn listed(&self) -> Vec<(String, bool)> {
        self.store.list().unwrap().into_iter().map(|entry| (entry.source, entry.complete)).collect()
    }

    /// The files in the scratch folder whose names end like this.
    pub fn find(&self, ending: &str) -> Vec<PathBuf> {
        let entries = WalkDir::new(&self.dir).into_iter().flatten();
        let files = entries.filter(|entry| !entry.file_type().is_dir());
        let paths = files.map(walkdir::DirEntry::into_path);
        paths.filter(|path| path.to_str().unwrap().ends_with(ending)).collect()
    }
}

fn settings(mock: &Mock, dir: &Path) -> Settings {
    let mut settings = Settings::new(dir.join("lariat"), dir.join("hf").join("hub"));
    settings.endpoint = mock.url.clone();
    settings.token = Some(TOKEN.into());
    settings.retry_delay = Duration::ZERO;
    // A test that waits for this instead of its cancel hangs, and so cannot pass by accident.
    settings.stall_timeout = Duration::MAX;
    settings
}

pub fn quiet() -> Monitor<'static> {
    static NEVER: LazyLock<CancelToken> = LazyLock::new(CancelToken::default);
    Monitor { cancel: &NEVER, report: &|_| {} }
}

pub fn weights(seed: usize) -> Vec<u8> {
    (0..SIZE).map(|index| ((index + seed) % 251) as u8).collect()
}

pub fn write(path: &Path, contents: &str) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, contents).unwrap();
    Ok(())
}

/// The weights, then the projector.
pub fn paths(resolved: Result<Resolved>) -> Vec<PathBuf> {
    match resolved.unwrap() {
        Resolved::Files { weights, projector } => weights.into_iter().chain(projector).collect(),
        other => panic!("not files: {other:?}"),
    }
}

/// The contents of [`paths`], which in most repositories here are the files' names.
pub fn texts(resolved: Result<Resolved>) -> Vec<String> {
    paths(resolved).iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[track_caller]
pub fn assert_fails<T: std::fmt::Debug>(result: Result<T>, kind: ErrorKind, cause: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    assert!(error.to_string().contains(cause), "{error}");
    assert!(!error.to_string().contains("SECRET"), "{error}");
}
