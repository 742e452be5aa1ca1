//! `lariat serve`: the models over HTTP.

mod cached;
mod models;

use std::net::ToSocketAddrs;
use std::num::NonZeroUsize;
use std::time::Duration;

use clap::Args;
use lariat::{AudioSource, ErrorKind};
use lariat_server::{Config, Server};
use serde_json::json;

use self::models::{Models, Offer};
use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};
use crate::output::{note, print_json};

#[derive(Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The port, or 0 for any that is free
    #[arg(long, default_value_t = Config::default().address.port())]
    port: u16,
    /// The key that requests must carry, as a bearer token or in x-api-key
    #[arg(long, value_name = "KEY", env = "LARIAT_API_KEY", hide_env_values = true)]
    api_key: Option<String>,
    /// Listen beyond loopback although there is no API key
    #[arg(long)]
    allow_no_key: bool,
    /// Let pages from this origin call the server, or from any with '*'. It can repeat
    #[arg(long, value_name = "ORIGIN")]
    cors: Vec<String>,
    /// Accept this name in the Host header on loopback, as from a proxy. It can repeat
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    /// Requests that each model runs at once [default: 4]
    #[arg(long, value_name = "N")]
    parallel: Option<usize>,
    /// Requests that each model may have running or waiting. One more gets a 429
    #[arg(long, value_name = "N", default_value_t = lariat::Limits::new().max_pending as u32, value_parser = clap::value_parser!(u32).range(1..))]
    queue: u32,
    /// Unload a model that has been unused for this long
    #[arg(long, value_name = "SECONDS", default_value_t = Config::default().idle_timeout.unwrap_or_default().as_secs(), value_parser = clap::value_parser!(u64).range(1..))]
    idle_timeout: u64,
    /// Load every model at the start, and never unload one
    #[arg(long, conflicts_with = "idle_timeout")]
    keep_loaded: bool,
    /// The most models that are loaded at once [default: as many as fit in memory]
    #[arg(long, value_name = "N", conflicts_with = "keep_loaded")]
    max_loaded: Option<NonZeroUsize>,
    /// How long running requests get to finish after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value_t = Config::default().drain_timeout.as_secs())]
    drain_timeout: u64,
    /// The largest request body
    #[arg(long, value_name = "MIB", default_value_t = (Config::default().max_body >> 20) as u16, value_parser = clap::value_parser!(u16).range(1..=1024))]
    max_body: u16,
    /// A recording to speak like, which `voice` selects by its name. It can repeat
    #[arg(long, value_name = "NAME=FILE", value_parser = voice)]
    voice: Vec<(String, AudioSource)>,
    /// Cut a text that is too long to embed or rerank, unless its request says not to
    #[arg(long)]
    truncate: bool,
    /// Stop when the program that started this one ends, however it does
    #[arg(long)]
    exit_with_parent: bool,
    /// Do not log a line for each request
    #[arg(long)]
    pub quiet: bool,
    #[command(flatten)]
    models: Models,
}

fn voice(text: &str) -> Result<(String, AudioSource), String> {
    let (name, path) = text.split_once('=').ok_or("it must be NAME=FILE")?;
    std::fs::File::open(path).map_err(|error| format!("{path} cannot be read: {error}"))?;
    Ok((name.to_owned(), AudioSource::File(path.into())))
}

impl Serve {
    pub fn run(self, json: bool) -> Result {
        if self.exit_with_parent {
            interrupt::when_parent_ends()?;
        }
        let (config, chosen) = self.config()?;
        config.validate().map_err(|error| Failure::Usage(error.to_string()))?;
        let server = Server::bind(config.clone())?;
        // Downloads and wrong paths belong in the terminal, not in some client's first request.
        for (_, model) in config.models.iter().take(chosen) {
            match self.models.shared.driver().wait(lariat::models::inspect(model.clone())) {
                // The files were fetched. If they cannot be run, the model's first load will say so.
                Err(Failure::Lariat(error)) if error.kind() == ErrorKind::Unsupported => {}
                fetched => drop(fetched?),
            }
        }

        #[cfg(unix)]
        server.drain_on_sigterm()?;
        let names: Vec<_> = config.models.iter().map(|(name, _)| name.as_str()).collect();
        let (url, stopper) = (format!("http://{}", server.address()), server.stopper());
        let announce = || {
            note(format!(
                "Serving {} at {url}\nThe chat page is there, and the API is under /v1.",
                names.join(", ")
            ));
            if json {
                let _ = print_json(&json!({ "url": url, "models": names }));
            }
        };
        interrupt::stopping_with(
            move || stopper.stop(),
            OnInterrupt::Exit,
            || server.run(announce),
        )?;
        if interrupt::is_exiting() { Err(lariat::Error::Cancelled.into()) } else { Ok(()) }
    }

    /// With it comes the number of models, from the first, that were chosen and not merely found.
    fn config(&self) -> Result<(Config, usize)> {
        let unusable = |why: &dyn std::fmt::Display| {
            Failure::Usage(format!("--host {} is no address: {why}", self.host))
        };
        let host = (self.host.trim_matches(['[', ']']), self.port);
        let addresses = host.to_socket_addrs().map_err(|error| unusable(&error))?;
        let mut config = Config::default();
        // More clients try IPv4 alone than IPv6 alone.
        config.address = addresses
            .min_by_key(|address| address.is_ipv6())
            .ok_or_else(|| unusable(&"it resolves to none"))?;
        let Offer { models, chosen, default } = self.models.offer(self.keep_loaded)?;
        (config.models, config.default_model, config.truncate) = (models, default, self.truncate);
        config.models.iter_mut().for_each(|(_, model)| model.parallel = self.parallel);
        config.engine = self.models.shared.engine_config();
        config.engine.limits.max_pending = self.queue as usize;
        config.voices.clone_from(&self.voice);
        config.api_key.clone_from(&self.api_key);
        config.allow_no_key = self.allow_no_key;
        config.cors_origins.clone_from(&self.cors);
        config.allowed_hosts.clone_from(&self.allow_host);
        config.idle_timeout = (!self.keep_loaded).then(|| Duration::from_secs(self.idle_timeout));
        config.max_loaded = self.max_loaded;
        config.request_timeout = self.models.shared.driver().timeout;
        config.drain_timeout = Duration::from_secs(self.drain_timeout);
        config.max_body = usize::from(self.max_body) << 20;
        Ok((config, chosen))
    }
}
