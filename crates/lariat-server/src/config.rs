//! The settings of a server.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::NonZeroUsize;
use std::time::Duration;

use lariat::{AudioSource, EngineConfig, ModelConfig};

/// The settings of a server. Errors name them by their flags on `lariat serve`.
#[derive(Clone)]
#[non_exhaustive]
pub struct Config {
    /// Where to listen.
    pub address: SocketAddr,
    /// The models, with the names that requests choose them by.
    pub models: Vec<(String, ModelConfig)>,
    /// The model that a name which is not served stands for, in the jobs that it can do.
    pub default_model: Option<String>,
    /// Whether a text that is too long to embed or rerank is cut, where a request does not say.
    pub truncate: bool,
    /// How each model is run. `limits.max_pending` is the size of its queue.
    pub engine: EngineConfig,
    /// Recordings to speak like, with the names that `voice` chooses them by.
    pub voices: Vec<(String, AudioSource)>,
    /// The bearer token that requests must carry.
    pub api_key: Option<String>,
    /// Allows an address beyond loopback with no API key.
    pub allow_no_key: bool,
    /// Web origins whose pages may call the server, or `*` for all.
    pub cors_origins: Vec<String>,
    /// More names that the `Host` header may have on loopback.
    pub allowed_hosts: Vec<String>,
    /// How long an unused model stays loaded. `None` loads all at the start, for good.
    pub idle_timeout: Option<Duration>,
    /// The most models that are loaded at once, besides the limit that memory sets.
    pub max_loaded: Option<NonZeroUsize>,
    /// How long a load or a request may take, its wait in the queue included.
    pub request_timeout: Duration,
    /// How long a client may send nothing, or read nothing.
    pub client_timeout: Duration,
    /// How long a drain waits for running requests.
    pub drain_timeout: Duration,
    /// The most bytes in a request's body.
    pub max_body: usize,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 8080).into(),
            models: Vec::new(),
            default_model: None,
            truncate: false,
            engine: EngineConfig::new(),
            voices: Vec::new(),
            api_key: None,
            allow_no_key: false,
            cors_origins: Vec::new(),
            allowed_hosts: Vec::new(),
            idle_timeout: Some(Duration::from_secs(600)),
            max_loaded: None,
            request_timeout: Duration::MAX,
            client_timeout: Duration::from_secs(60),
            drain_timeout: Duration::from_secs(30),
            max_body: 128 << 20,
        }
    }
}

impl Config {
    /// Checks the settings, as [`Server::bind`](crate::Server::bind) does.
    pub fn validate(&self) -> io::Result<()> {
        match self.fault() {
            Some(fault) => Err(io::Error::new(io::ErrorKind::InvalidInput, fault)),
            None => Ok(()),
        }
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.address.ip().to_canonical().is_loopback()
    }

    fn fault(&self) -> Option<String> {
        if !self.is_loopback() && self.api_key.is_none() && !self.allow_no_key {
            return Some(format!(
                "anyone who can reach {} could use the models: set --api-key, or pass --allow-no-key",
                self.address.ip()
            ));
        }
        let fits_a_header =
            |key: &String| !key.is_empty() && key.bytes().all(|b| b.is_ascii_graphic());
        if !self.api_key.iter().all(fits_a_header) {
            return Some("--api-key must be one or more visible ASCII characters".into());
        }
        if let Some(origin) = self.cors_origins.iter().find(|origin| !is_origin(origin)) {
            return Some(format!(
                "--cors {origin} is not * or an origin such as https://app.example"
            ));
        }
        if self.max_loaded.is_some() && self.idle_timeout.is_none() {
            return Some("--max-loaded cannot be combined with --keep-loaded".into());
        }
        if let Some(name) = repeated(&self.models) {
            return Some(format!("two models are named {name:?}: name them with -m NAME=SOURCE"));
        }
        if let Some(name) = repeated(&self.voices) {
            return Some(format!("two voices are named {name:?}"));
        }
        self.models.iter().find_map(|(_, model)| Some(model.validate().err()?.to_string()))
    }
}

/// Browsers send a scheme and an authority, and nothing after them.
fn is_origin(text: &str) -> bool {
    text == "*"
        || text
            .split_once("://")
            .is_some_and(|(_, host)| !host.is_empty() && !host.contains(['/', '*']))
}

fn repeated<T>(named: &[(String, T)]) -> Option<&str> {
    let mut seen = std::collections::HashSet::new();
    named.iter().map(|(name, _)| name.as_str()).find(|name| !seen.insert(*name))
}
