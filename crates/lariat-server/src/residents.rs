//! Which models are in memory: makes room for one by unloading the least recently used.

use std::num::NonZeroUsize;
use std::sync::Arc;

use lariat::Error;
use tokio::sync::{Mutex, MutexGuard};

use crate::Config;
use crate::model::Model;

pub struct Residents {
    models: Vec<Arc<Model>>,
    max_loaded: usize,
    can_unload: bool,
    /// Two loads at once would both count on the same free memory.
    loading: Mutex<()>,
}

impl Residents {
    pub fn new(models: &[Arc<Model>], config: &Config) -> Self {
        Self {
            models: models.into(),
            max_loaded: config.max_loaded.map_or(usize::MAX, NonZeroUsize::get),
            can_unload: config.idle_timeout.is_some(),
            loading: Mutex::new(()),
        }
    }

    /// Runs `load` in its turn, with room made for it. The next load waits for the guard.
    pub async fn admit<F: Future<Output = lariat::Result<()>>>(
        &self,
        load: impl Fn() -> F,
    ) -> (lariat::Result<()>, MutexGuard<'_, ()>) {
        let turn = self.loading.lock().await;
        while self.loaded().count() >= self.max_loaded && self.unload_one().await {}
        loop {
            let outcome = load().await;
            let could_fit =
                matches!(outcome, Err(Error::OutOfMemory { needed, total, .. }) if needed < total);
            if !(could_fit && self.can_unload && self.unload_one().await) {
                return (outcome, turn);
            }
        }
    }

    fn loaded(&self) -> impl Iterator<Item = &Arc<Model>> {
        self.models.iter().filter(|model| model.state().is_resident())
    }

    /// An idle model goes first. A busy one finishes the requests that it has. False if none is loaded.
    async fn unload_one(&self) -> bool {
        let Some(model) = self.loaded().min_by_key(|model| model.state().claim_to_stay()) else {
            return false;
        };
        tracing::info!("{} is unloaded to make room", model.name);
        model.evict().await;
        true
    }
}
