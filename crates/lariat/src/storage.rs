//! Where models are kept and fetched from.

use std::fmt;
use std::path::{Path, PathBuf};

use lariat_core::{Error, Result, setters};
use lariat_hub::{Settings, Store, redact};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Where models are kept and fetched from. A field that is left unset comes from the environment.
///
/// ```
/// # let folder = tempfile::tempdir().unwrap();
/// # let app_data = folder.path();
/// use lariat::{Engine, EngineConfig, Storage};
///
/// let storage = Storage::in_folder(app_data).offline(true);
/// assert!(storage.list().blocking().wait()?.is_empty());
/// let engine = Engine::new(EngineConfig::new().storage(storage));
/// # Ok::<(), lariat::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Storage {
    /// Lariat's own folder, for imports, files from URLs and runtimes. Default: `LARIAT_HOME`, or
    /// `lariat` in the user's cache folder.
    pub home: Option<PathBuf>,
    /// The folder of `hf://` downloads. Default: the Hugging Face cache that other tools share.
    pub hub_cache: Option<PathBuf>,
    /// The address of the hub. Default: `HF_ENDPOINT`, or Hugging Face's.
    pub endpoint: Option<String>,
    /// The hub's access token, or an empty string for none. Default: the user's Hugging Face token,
    /// unless `endpoint` is set.
    pub token: Option<String>,
    /// Forbids every download. Default: `HF_HUB_OFFLINE`.
    pub offline: Option<bool>,
}

impl Storage {
    /// Everything from the environment.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps every file under one folder, such as a sandboxed app's own.
    pub fn in_folder(folder: impl AsRef<Path>) -> Self {
        Self::new().home(folder.as_ref().join("lariat")).hub_cache(folder.as_ref().join("hub"))
    }

    setters! { offline: bool }

    /// Sets [`home`](field@Self::home).
    #[must_use]
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// Sets [`hub_cache`](field@Self::hub_cache).
    #[must_use]
    pub fn hub_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { hub_cache: Some(folder.into()), ..self }
    }

    /// Sets [`endpoint`](field@Self::endpoint).
    #[must_use]
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(url.into()), ..self }
    }

    /// Sets [`token`](field@Self::token).
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// Checks these settings and those from the environment, as every use of them does.
    pub fn validate(&self) -> Result<()> {
        self.open().map(drop)
    }

    pub(crate) fn open(&self) -> Result<Store> {
        let mut settings = Settings::from_env_with(self.home.clone(), self.hub_cache.clone())?;
        if let Some(endpoint) = &self.endpoint {
            // The user gave their token for their own hub, and not for one that an app chooses.
            (settings.endpoint, settings.token) = (endpoint.clone(), None);
        }
        if let Some(token) = &self.token {
            settings.token = Some(token.trim().to_owned()).filter(|token| !token.is_empty());
        }
        settings.offline = self.offline.unwrap_or(settings.offline);
        Store::new(settings).map_err(|error| self.blame(error))
    }

    /// The store names a bad setting by its variable, which is wrong for one that was set here.
    fn blame(&self, error: Error) -> Error {
        let own = match &error {
            Error::InvalidInput { field, .. } => match field.as_str() {
                "LARIAT_HOME" if self.home.is_some() => "storage.home",
                "HF_HUB_CACHE" if self.hub_cache.is_some() => "storage.hub_cache",
                "HF_ENDPOINT" if self.endpoint.is_some() => "storage.endpoint",
                "HF_TOKEN" if self.token.is_some() => "storage.token",
                _ => return error,
            },
            _ => return error,
        };
        error.in_field(own)
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage")
            .field("home", &self.home)
            .field("hub_cache", &self.hub_cache)
            .field("endpoint", &self.endpoint.as_deref().map(redact))
            .field("token", &self.token.as_ref().map(|_| "<redacted>"))
            .field("offline", &self.offline)
            .finish()
    }
}
