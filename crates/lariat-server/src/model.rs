//! One served model: its queue, its load on first use and its unload when idle.
//!
//! Requests only state their demand. One task, [`Model::keep`], makes every load and close, so
//! they never overlap, and no client's leaving can spoil a load that another is waiting for.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use futures_util::future::{Either, select};
use lariat::{Engine, EngineConfig, Error, Feature, Health, ModelConfig, ModelInfo, Reply};
use tokio::sync::{OnceCell, watch};
use tokio::time::{Instant, timeout};

use crate::Config;
use crate::error::{ApiError, FieldNames, Result};
use crate::metrics::Metrics;
use crate::record::Record;
use crate::residents::Residents;

pub struct Model {
    pub name: String,
    pub metrics: Arc<Metrics>,
    pub request_timeout: Duration,
    config: ModelConfig,
    engine_config: EngineConfig,
    idle_timeout: Duration,
    is_alone: bool,
    likely_features: OnceCell<Vec<Feature>>,
    state: watch::Sender<State>,
}

#[derive(Clone, Default)]
pub struct State {
    /// Tasks that are running or waiting.
    pub pending: usize,
    /// Kept after an unload.
    pub info: Option<Arc<ModelInfo>>,
    phase: Phase,
    /// A request has come since the last load failed.
    wanted: bool,
    last_used: Option<Instant>,
    failed_loads: u64,
    load_error: Option<Error>,
    closing: bool,
    /// It is to be unloaded as soon as it is idle, and new requests wait for that.
    evicted: bool,
}

#[derive(Clone, Default)]
enum Phase {
    #[default]
    Unloaded,
    Loading(Engine),
    Loaded(Engine),
    Unloading(Engine),
}

impl State {
    pub fn engine(&self) -> Option<&Engine> {
        match &self.phase {
            Phase::Unloaded => None,
            Phase::Loading(engine) | Phase::Loaded(engine) | Phase::Unloading(engine) => {
                Some(engine)
            }
        }
    }

    /// Whether it holds memory that an unload would free.
    pub fn is_resident(&self) -> bool {
        matches!(&self.phase, Phase::Loaded(engine) | Phase::Unloading(engine)
            if engine.health() != Health::CleanupUnverified)
    }

    /// Of the resident models, the one with the least of this is unloaded first.
    pub fn claim_to_stay(&self) -> impl Ord + use<> {
        (matches!(self.phase, Phase::Loaded(_)), self.pending > 0, self.last_used)
    }

    pub fn status(&self) -> &'static str {
        match (&self.phase, self.engine().map(Engine::health)) {
            (_, Some(Health::Unresponsive)) => "unresponsive",
            (_, Some(Health::CleanupUnverified)) => "cleanup_unverified",
            (Phase::Loading(_), _) | (_, Some(Health::Loading)) => "loading",
            (Phase::Loaded(_), Some(Health::Ready)) => "ready",
            (Phase::Loaded(_), _) => "crashed",
            _ if self.load_error.is_some() => "failed",
            _ => "unloaded",
        }
    }
}

/// Permits in a model's queue. The model stays loaded while any is held.
pub struct Permits {
    pub model: Arc<Model>,
    count: usize,
    /// Whether the model should stay loaded afterwards.
    is_use: bool,
}

impl Drop for Permits {
    fn drop(&mut self) {
        self.model.state.send_modify(|state| {
            state.pending -= self.count;
            if self.is_use {
                state.last_used = Some(Instant::now());
            }
        });
    }
}

impl Model {
    pub fn new(
        name: &str,
        model: &ModelConfig,
        config: &Config,
        metrics: &Arc<Metrics>,
    ) -> Arc<Self> {
        Arc::new(Self {
            name: name.to_owned(),
            metrics: Arc::clone(metrics),
            request_timeout: config.request_timeout,
            config: model.clone(),
            engine_config: config.engine.clone(),
            idle_timeout: config.idle_timeout.unwrap_or(Duration::MAX),
            is_alone: config.models.len() == 1,
            likely_features: OnceCell::new(),
            state: watch::Sender::default(),
        })
    }

    pub fn state(&self) -> State {
        self.state.borrow().clone()
    }

    /// Takes permits for all of a request's tasks or for none, and waits until the model is loaded.
    pub async fn enter(self: &Arc<Self>, count: usize) -> Result<(Permits, Engine)> {
        let limit = self.engine_config.limits.max_pending;
        if count > limit {
            return Err(ApiError::invalid(
                "n",
                format!("{count} replies cannot fit a queue of {limit}"),
            ));
        }
        self.when(|state| !state.evicted || state.closing).await;
        let mut earlier_failures = 0;
        let admitted = self.state.send_if_modified(|state| {
            let fits = state.pending + count <= limit;
            if fits {
                state.pending += count;
                state.wanted = true;
                earlier_failures = state.failed_loads;
            }
            fits
        });
        if !admitted {
            return Err(ApiError::busy(format!(
                "the queue of {} is full, at {limit} requests",
                self.name
            )));
        }
        let permits = Permits { model: Arc::clone(self), count, is_use: true };
        let is_settled = |state: &State| {
            state.closing
                || state.failed_loads > earlier_failures
                || matches!(state.phase, Phase::Loaded(_))
        };
        let state = self.when(is_settled).await;
        match state.phase {
            Phase::Loaded(engine) => Ok((permits, engine)),
            _ => Err(state.load_error.filter(|_| !state.closing).unwrap_or(Error::Closed).into()),
        }
    }

    /// What its files suggest that it is for. That is nothing if they cannot be read.
    pub async fn likely_features(&self) -> &[Feature] {
        let read = || self.engine_config.storage.likely_features(self.config.clone()).into_future();
        self.likely_features.get_or_try_init(read).await.map_or(&[], Vec::as_slice)
    }

    /// Whether it can do a job. It is loaded to find out only if its files leave that open.
    pub async fn can(self: &Arc<Self>, job: Feature) -> bool {
        if self.state().info.is_none() {
            let likely = self.likely_features().await;
            let is_open =
                likely.contains(&Feature::Transcribe) && likely.contains(&Feature::Completion);
            if !is_open || !likely.contains(&job) {
                return likely.contains(&job);
            }
            // One that failed is not loaded again just to ask. It can still be named.
            if self.state().status() != "failed" {
                let _ = self.learn_capabilities().await;
            }
        }
        self.state().info.is_some_and(|info| info.capabilities.supports(job))
    }

    /// Adds a finished reply to the metrics, and to its request's line in the log.
    pub fn count(&self, reply: &Reply, record: &Record) {
        record.add_reply(reply);
        self.metrics.count(&self.name, reply);
    }

    /// Only a loaded model can say what it does. One that was loaded just to ask is let go at once.
    pub async fn learn_capabilities(self: &Arc<Self>) -> Result {
        if self.state().info.is_none() {
            self.enter(1).await?.0.is_use = false;
        }
        Ok(())
    }

    /// Unloads the model once the requests that it has are done, and waits for that.
    pub async fn evict(&self) {
        self.state.send_modify(|state| state.evicted = state.is_resident());
        self.when(|state| !state.evicted).await;
    }

    /// Ends, with the reason, when those who keep permits for long have to give them up.
    pub async fn recalled(self: Arc<Self>) -> ApiError {
        if self.when(|state| state.closing || state.evicted).await.closing {
            return Error::Closed.into();
        }
        let message = format!("{} is being unloaded to make room for another model", self.name);
        ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "model_unloaded", message)
    }

    /// What the client is told of a failed request. The operator is told more.
    pub fn log_failure(&self, error: &Error, names: &FieldNames) -> ApiError {
        let (failure, model) = (ApiError::from_library(error, names), &self.name);
        if failure.is_the_servers_fault() {
            tracing::warn!("a request to {model} failed: {}", failure.message);
        }
        // The log can hold other clients' text, so it goes to the operator only.
        if let Error::WorkerLost { log_tail, .. } = error
            && !log_tail.is_empty()
        {
            tracing::warn!("the last output of the worker of {model}:\n{log_tail}");
        }
        failure
    }

    /// Ends every request, and makes [`keep`](Self::keep) return.
    pub fn close(&self) {
        self.state.send_modify(|state| state.closing = true);
    }

    /// Loads and unloads until the model is closed. It fails if any cleanup was not verified.
    pub async fn keep(self: Arc<Self>, residents: Arc<Residents>) -> lariat::Result<()> {
        while !self.when(|state| state.closing || (state.wanted && state.pending > 0)).await.closing
        {
            let engine = Engine::new(self.engine_config.clone());
            if self.load(&engine, &residents).await {
                self.retire_when_idle(&engine).await;
            }
            if let Err(error) = engine.close().await {
                // No new engine may start over memory that native code might still hold.
                self.state.send_modify(|state| {
                    (state.phase, state.evicted) = (Phase::Loaded(engine), false)
                });
                return Err(error);
            }
            self.state.send_modify(|state| (state.phase, state.evicted) = (Phase::Unloaded, false));
        }
        Ok(())
    }

    /// Whether the model was loaded. The load is given up when nobody waits for it.
    async fn load(&self, engine: &Engine, residents: &Residents) -> bool {
        self.state.send_modify(|state| state.phase = Phase::Loading(engine.clone()));
        let load = pin!(async {
            // A download must not hold up other models' loads. The load reports what else is wrong.
            let fetch = self.engine_config.storage.inspect(self.config.clone());
            match fetch.timeout(self.request_timeout).await {
                Err(error @ (Error::Download { .. } | Error::TimedOut { .. })) => {
                    (Err(error), None)
                }
                _ => {
                    let (outcome, turn) = residents.admit(|| self.set_model(engine)).await;
                    (outcome, Some(turn))
                }
            }
        });
        let abandoned = pin!(self.when(|state| state.closing || state.pending == 0));
        let Either::Left(((outcome, _turn), _)) = select(load, abandoned).await else {
            return false;
        };

        let ending = if outcome.is_ok() { "ok" } else { "failed" };
        self.metrics.loads.with_label_values(&[self.name.as_str(), ending]).inc();
        self.state.send_modify(|state| {
            state.load_error = outcome.clone().err();
            if outcome.is_ok() {
                (state.phase, state.info) = (Phase::Loaded(engine.clone()), engine.model());
                state.last_used = None;
            } else {
                (state.phase, state.wanted) = (Phase::Unloading(engine.clone()), false);
                state.failed_loads += 1;
            }
        });
        outcome.inspect_err(|error| tracing::warn!("{} did not load: {error}", self.name)).is_ok()
    }

    /// Among several models, a shared setting holds for those that have a use for it.
    async fn set_model(&self, engine: &Engine) -> lariat::Result<()> {
        let mut config = self.config.clone();
        loop {
            let outcome = engine.set_model(config.clone()).timeout(self.request_timeout).await;
            let Err(refusal) = &outcome else { return outcome };
            let (Error::Unsupported { feature: name, .. }
            | Error::InvalidInput { field: name, .. }) = refusal
            else {
                return outcome;
            };
            let was_set = match name.as_str() {
                "parallel" => config.parallel.take().is_some(),
                "context" => config.context.take().is_some(),
                "cache_type" => config.cache_type.take().is_some(),
                "cache_ram" => config.cache_ram.take().is_some(),
                "image_tokens" => config.image_tokens.take().is_some(),
                _ => false,
            };
            if !was_set || self.is_alone {
                return outcome;
            }
            tracing::warn!("{} is loaded without a shared setting: {refusal}", self.name);
        }
    }

    async fn retire_when_idle(&self, engine: &Engine) {
        let time_left = |state: &State| {
            state
                .last_used
                .filter(|_| !state.evicted)
                .map_or(Duration::ZERO, |at| self.idle_timeout.saturating_sub(at.elapsed()))
        };
        // The idle check and the unload share one lock, so no request is given an engine that is closing.
        let retire = |state: &mut State| {
            let is_due = state.closing || (state.pending == 0 && time_left(state).is_zero());
            if is_due {
                state.phase = Phase::Unloading(engine.clone());
            }
            is_due
        };
        while !self.state.send_if_modified(retire) {
            let unused = self.when(|state| state.closing || state.pending == 0).await;
            let _ = timeout(time_left(&unused), self.when(|state| state.closing || state.evicted))
                .await;
        }
    }

    async fn when(&self, holds: impl FnMut(&State) -> bool) -> State {
        let mut changes = self.state.subscribe();
        // The wait fails only when the sender is gone, and `self` is the sender.
        changes.wait_for(holds).await.map(|state| state.clone()).unwrap_or_default()
    }
}

#[test]
fn a_load_that_lacks_memory_unloads_others_only_while_that_could_help() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let (config, metrics) = (Config::default(), Arc::new(Metrics::new().unwrap()));
    let models = ["a", "b", "c"].map(|name| Model::new(name, &name.into(), &config, &metrics));
    for (model, age) in models.iter().zip([2, 3, 1]) {
        model.state.send_modify(|state| {
            state.phase = Phase::Loaded(Engine::new(EngineConfig::new()));
            state.last_used = Some(Instant::now() - Duration::from_secs(age));
        });
        let model = Arc::clone(model);
        runtime.spawn(async move {
            model.when(|state| state.evicted).await;
            model.state.send_replace(State::default());
        });
    }
    let (residents, resident) =
        (Residents::new(&models, &config), || models.iter().filter(|it| it.state().is_resident()));
    let load = |needed: u64| {
        let attempt = || async {
            let free = 100 - 30 * resident().count() as u64;
            let lacking = serde_json::json!({ "OutOfMemory": { "needed": needed, "free": free, "total": 100 } });
            if needed > free { Err(serde_json::from_value(lacking).unwrap()) } else { Ok(()) }
        };
        let fits = runtime.block_on(residents.admit(attempt)).0.is_ok();
        (fits, resident().map(|model| model.name.as_str()).collect::<String>())
    };
    assert_eq!(load(101), (false, "abc".into()));
    assert_eq!(load(35), (true, "ac".into()));
    assert_eq!(load(65), (true, "c".into()));
}
