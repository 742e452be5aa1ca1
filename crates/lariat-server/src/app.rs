//! What every request shares.

use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::Semaphore;

use crate::Config;
use crate::error::{ApiError, Result};
use crate::metrics::Metrics;
use crate::model::Model;
use crate::wire::whole_reply::MAX_REPLY_BYTES;
use crate::wire::{Fields, unix_time};

/// The memory for bodies that are arriving or waiting their turn, in bodies of the largest size.
const BODIES_IN_MEMORY: usize = 8;

pub struct App {
    pub config: Config,
    pub models: Vec<Arc<Model>>,
    pub metrics: Arc<Metrics>,
    /// One permit for each byte.
    pub body_memory: Semaphore,
    /// The same for replies that are sent whole.
    pub reply_memory: Arc<Semaphore>,
    pub realtime_sessions: Arc<Semaphore>,
    pub started: u64,
}

impl App {
    pub fn new(config: Config, metrics: Metrics) -> Self {
        let metrics = Arc::new(metrics);
        let models =
            config.models.iter().map(|(name, model)| Model::new(name, model, &config, &metrics));
        let body_memory =
            config.max_body.saturating_mul(BODIES_IN_MEMORY).min(Semaphore::MAX_PERMITS);
        Self {
            models: models.collect(),
            body_memory: Semaphore::new(body_memory),
            reply_memory: Arc::new(Semaphore::new(MAX_REPLY_BYTES)),
            realtime_sessions: Arc::new(Semaphore::new(crate::realtime::MAX_SESSIONS)),
            started: unix_time(),
            metrics,
            config,
        }
    }

    /// Takes a request's `model`.
    pub fn choose(&self, request: &mut Fields) -> Result<&Arc<Model>> {
        self.named(request.take::<String>("model")?.as_deref())
    }

    /// If there is only one model, any name selects it, and so does none.
    pub fn named(&self, name: Option<&str>) -> Result<&Arc<Model>> {
        if let [only] = self.models.as_slice() {
            return Ok(only);
        }
        let name = name.ok_or_else(|| {
            ApiError::invalid("model", format!("it is missing. {}", self.choices()))
        })?;
        self.models.iter().find(|model| model.name == name).ok_or_else(|| {
            let message = format!("there is no model named {name:?}. {}", self.choices());
            ApiError::new(StatusCode::NOT_FOUND, "model_not_found", message).param("model")
        })
    }

    fn choices(&self) -> String {
        let names: Vec<_> = self.models.iter().map(|model| model.name.as_str()).collect();
        format!("This server has: {}", names.join(", "))
    }
}
