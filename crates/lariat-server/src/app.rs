//! What every request shares.

use std::sync::Arc;

use tokio::sync::Semaphore;

use crate::Config;
use crate::metrics::Metrics;
use crate::model::Model;
use crate::routes::ResponseStore;
use crate::wire::unix_time;
use crate::wire::whole_reply::MAX_REPLY_BYTES;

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
    pub responses: Arc<ResponseStore>,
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
            responses: Arc::default(),
            started: unix_time(),
            metrics,
            config,
        }
    }
}
