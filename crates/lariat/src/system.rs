//! What this build and this machine offer.

use std::path::PathBuf;

use lariat_core::Result;
use schemars::JsonSchema;
use serde::Serialize;

use crate::Storage;

/// What this build of Lariat can use on this machine, and where it keeps files.
///
/// ```
/// let system = lariat::SystemInfo::detect()?;
/// assert!(system.missing_cpu_features.is_empty());
/// # Ok::<(), lariat::Error>(())
/// ```
#[derive(Debug, Clone, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct SystemInfo {
    /// Lariat's version.
    pub version: String,
    /// The version of llama.cpp, if it is built in.
    pub llama_cpp: Option<String>,
    /// The vector instructions that llama.cpp was compiled with.
    pub cpu_features: Vec<String>,
    /// Those that this CPU has and the build does not use, which makes it slower than it could be.
    pub unused_cpu_features: Vec<String>,
    /// Those that the build uses and this CPU lacks. With any, loading a GGUF model is `Unsupported`.
    pub missing_cpu_features: Vec<String>,
    /// The instructions of Lariat's own CPU kernels, such as `avx2`, if they run here.
    pub kernels: Option<String>,
    /// Why only the stock kernels run, if so.
    pub stock_kernels_reason: Option<String>,
    /// The bytes of memory that this process could have, if the system tells.
    pub memory: Option<u64>,
    /// The GPUs that this build can use.
    pub gpus: Vec<String>,
    /// The version of LiteRT-LM that this build runs bundles on, if it runs them.
    pub litert_lm: Option<String>,
    /// The LiteRT-LM library that a load would use, if there is one.
    pub litert_lm_library: Option<PathBuf>,
    /// Lariat's own cache.
    pub home: PathBuf,
    /// The Hugging Face cache.
    pub hub_cache: PathBuf,
    /// Whether downloads are turned off.
    pub offline: bool,
}

impl SystemInfo {
    /// Looks at this build, this machine and the environment.
    pub fn detect() -> Result<Self> {
        Self::detect_with(&Storage::new())
    }

    /// Like [`detect`](Self::detect), with the folders of `storage`.
    pub fn detect_with(storage: &Storage) -> Result<Self> {
        let store = storage.open()?;
        #[cfg(feature = "llama")]
        let kernels = lariat_llama::automatic_kernels()?;
        #[cfg(not(feature = "llama"))]
        let kernels = lariat_kernels::Level::choose()
            .map_err(|cause| lariat_core::Error::invalid("kernels", cause))?;
        let info = Self {
            kernels: kernels.ok().map(|level| level.to_string()),
            stock_kernels_reason: kernels.err().map(Into::into),
            version: env!("CARGO_PKG_VERSION").into(),
            memory: crate::worker::measure_memory().map(|memory| memory.total),
            home: store.home().into(),
            hub_cache: store.hub_cache().into(),
            offline: store.is_offline(),
            ..Self::default()
        };
        #[cfg(feature = "llama")]
        let info = {
            let owned = |names: Vec<&str>| names.into_iter().map(Into::into).collect();
            Self {
                llama_cpp: Some(lariat_llama::llama_version()),
                cpu_features: owned(lariat_llama::compiled_cpu_features()),
                unused_cpu_features: owned(lariat_llama::unused_cpu_features()),
                missing_cpu_features: owned(lariat_llama::missing_cpu_features()),
                gpus: lariat_llama::gpus(),
                ..info
            }
        };
        #[cfg(feature = "litert")]
        let info = Self {
            litert_lm: Some(lariat_litert::RUNTIME_VERSION.into()),
            litert_lm_library: lariat_litert::Home::new(store.home()).library().ok(),
            ..info
        };
        Ok(info)
    }
}
