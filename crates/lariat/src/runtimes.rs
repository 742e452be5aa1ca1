//! Installs the runtimes that are not built in.
//!
//! ```no_run
//! use lariat::{Engine, Runtime, runtimes};
//!
//! runtimes::install(Runtime::LiteRtLm).blocking().wait()?;
//! let engine = Engine::load("model.litertlm").blocking().wait()?;
//! # Ok::<(), lariat::Error>(())
//! ```

use std::path::PathBuf;

use lariat_core::{Error, Installation, Runtime};

use crate::{Engine, Storage, Task, providers};

/// Downloads a runtime with `pip`, checks its pinned hash, and unpacks it under `LARIAT_HOME`.
/// An intact copy is left as it is. Ends with the path of the library.
pub fn install(runtime: Runtime) -> Task<PathBuf> {
    Storage::new().install_runtime(runtime)
}

/// Like [`install`], from a wheel that is already here. It needs no Python and no network.
pub fn install_from(runtime: Runtime, wheel: impl Into<PathBuf>) -> Task<PathBuf> {
    Storage::new().install_runtime_from(runtime, wheel)
}

impl Storage {
    /// [`install`], into this storage.
    pub fn install_runtime(&self, runtime: Runtime) -> Task<PathBuf> {
        start(self.clone(), runtime, None)
    }

    /// [`install_from`], into this storage.
    pub fn install_runtime_from(
        &self,
        runtime: Runtime,
        wheel: impl Into<PathBuf>,
    ) -> Task<PathBuf> {
        start(self.clone(), runtime, Some(wheel.into()))
    }
}

fn start(storage: Storage, runtime: Runtime, wheel: Option<PathBuf>) -> Task<PathBuf> {
    Engine::spawn_blocking(move |monitor| {
        let provider =
            providers::find(|provider| provider.runtime() == runtime).ok_or_else(|| {
                Error::unsupported(
                    format!("{runtime:?}"),
                    "this build leaves out its cargo feature",
                )
            })?;
        let store = storage.open()?;
        let (home, offline) = (store.home(), store.is_offline());
        provider.install(Installation { home, package: wheel.as_deref(), offline }, monitor)
    })
}
