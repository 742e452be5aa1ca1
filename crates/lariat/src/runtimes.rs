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

use lariat_core::{Error, Runtime};
#[cfg(feature = "litert")]
pub(crate) use litert::{describe as describe_litert, load as load_litert};

use crate::{Engine, Task};

/// Downloads a runtime with `pip`, checks its pinned hash, and unpacks it under `LARIAT_HOME`.
/// An intact copy is left as it is. Ends with the path of the library.
pub fn install(runtime: Runtime) -> Task<PathBuf> {
    start(runtime, None)
}

/// Like [`install`], from a wheel that is already here. It needs no Python and no network.
pub fn install_from(runtime: Runtime, wheel: impl Into<PathBuf>) -> Task<PathBuf> {
    start(runtime, Some(wheel.into()))
}

#[cfg_attr(not(feature = "litert"), allow(unused_variables))]
fn start(runtime: Runtime, wheel: Option<PathBuf>) -> Task<PathBuf> {
    Engine::chore(move |monitor| match runtime {
        #[cfg(feature = "litert")]
        Runtime::LiteRtLm => litert::install(wheel.as_deref(), monitor),
        Runtime::LlamaCpp => Err(Error::invalid("runtime", "llama.cpp is compiled in")),
        _ => Err(Error::unsupported(
            format!("{runtime:?}"),
            "this build leaves out its cargo feature",
        )),
    })
}

#[cfg(feature = "litert")]
mod litert {
    use std::path::{Path, PathBuf};

    use lariat_core::{Backend, LoadSpec, Monitor, Result};
    use lariat_hub::Settings;
    use lariat_litert::{Bundle, Home};

    use crate::models::Description;

    pub fn install(wheel: Option<&Path>, monitor: Monitor) -> Result<PathBuf> {
        let settings = Settings::from_env()?;
        lariat_litert::install(&Home::new(&settings.home), wheel, settings.offline, monitor)
    }

    pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
        lariat_litert::load(spec, &Home::new(&Settings::from_env()?.home), monitor)
    }

    pub fn describe(spec: LoadSpec) -> Result<Description> {
        let bundle = Bundle::open(&spec.weights[0])?;
        Ok(Description {
            runtime: spec.runtime,
            files: spec.weights,
            projector: spec.projector,
            bytes: bundle.bytes,
            weights_by_type: Default::default(),
            metadata: bundle.describe(),
        })
    }
}
