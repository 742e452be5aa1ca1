//! Where the caches are and how the network is used.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt, fs};

use lariat_core::{Error, Result};

use crate::Proxies;

/// What a [`Store`](crate::Store) is built from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Holds imports and files from URLs.
    pub home: PathBuf,
    /// The Hugging Face cache, which other tools share.
    pub hub_cache: PathBuf,
    /// The hub's address.
    pub endpoint: String,
    /// Sent to the endpoint's own origin, and nowhere else.
    pub token: Option<String>,
    /// The proxies that requests go through.
    pub proxies: Proxies,
    /// Forbids every request.
    pub offline: bool,
    /// How long a connect or a read may stall before the attempt fails. At most a day.
    pub stall_timeout: Duration,
    /// The pause before the first retry. It doubles for each one after.
    pub retry_delay: Duration,
}

impl Settings {
    /// The defaults with these two folders. Reads nothing from the environment.
    pub fn new(home: impl Into<PathBuf>, hub_cache: impl Into<PathBuf>) -> Self {
        Self {
            home: home.into(),
            hub_cache: hub_cache.into(),
            endpoint: "https://huggingface.co".into(),
            token: None,
            proxies: Proxies::default(),
            offline: false,
            stall_timeout: Duration::from_secs(30),
            retry_delay: Duration::from_millis(500),
        }
    }

    /// Reads `LARIAT_HOME`, the proxy variables, and the `HF_*` ones as `huggingface_hub` does.
    pub fn from_env() -> Result<Self> {
        Self::from_env_with(None, None)
    }

    /// Like [`Self::from_env`], where the caller may have chosen the folders.
    pub fn from_env_with(home: Option<PathBuf>, hub_cache: Option<PathBuf>) -> Result<Self> {
        let unset = |name| Error::invalid(name, "it must be set, since there is no home folder");
        let home = home
            .or_else(|| path_var("LARIAT_HOME"))
            .or_else(|| Some(dirs::cache_dir()?.join("lariat")))
            .ok_or_else(|| unset("LARIAT_HOME"))?;
        // huggingface_hub uses ~/.cache on every platform, not the platform's cache folder.
        let hf_home = path_var("HF_HOME")
            .or_else(|| Some(path_var("XDG_CACHE_HOME")?.join("huggingface")))
            .or_else(|| Some(dirs::home_dir()?.join(".cache").join("huggingface")));
        let hub_cache = hub_cache
            .or_else(|| path_var("HF_HUB_CACHE"))
            .or_else(|| Some(hf_home.as_ref()?.join("hub")))
            .ok_or_else(|| unset("HF_HOME"))?;

        let mut settings = Self::new(home, hub_cache);
        if let Some(endpoint) = text_var("HF_ENDPOINT") {
            settings.endpoint = endpoint;
        }
        settings.token = text_var("HF_TOKEN").or_else(|| {
            let file = path_var("HF_TOKEN_PATH").or_else(|| Some(hf_home?.join("token")))?;
            non_blank(&fs::read_to_string(file).ok()?)
        });
        settings.proxies = Proxies::read(text_var);
        settings.offline = text_var("HF_HUB_OFFLINE")
            .is_some_and(|value| matches!(&*value.to_lowercase(), "1" | "on" | "yes" | "true"));
        if let Some(seconds) = text_var("HF_HUB_DOWNLOAD_TIMEOUT") {
            settings.stall_timeout = seconds.parse().map(Duration::from_secs).map_err(|_| {
                Error::invalid("HF_HUB_DOWNLOAD_TIMEOUT", "it must be a whole number of seconds")
            })?;
        }
        Ok(settings)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Settings")
            .field("home", &self.home)
            .field("hub_cache", &self.hub_cache)
            .field("endpoint", &crate::redact(&self.endpoint))
            .field("token", &self.token.as_ref().map(|_| "<redacted>"))
            .field("offline", &self.offline)
            .field("stall_timeout", &self.stall_timeout)
            .field("retry_delay", &self.retry_delay)
            .finish_non_exhaustive()
    }
}

fn non_blank(text: &str) -> Option<String> {
    Some(text.trim().to_owned()).filter(|text| !text.is_empty())
}

fn text_var(name: &str) -> Option<String> {
    non_blank(&env::var_os(name)?.to_string_lossy())
}

/// Expands a leading `~`, which no shell has seen when the value comes from a service file.
fn path_var(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(env::var_os(name).filter(|value| !value.is_empty())?);
    match (path.strip_prefix("~"), dirs::home_dir()) {
        (Ok(rest), Some(home)) => Some(home.join(rest)),
        _ => Some(path),
    }
}
