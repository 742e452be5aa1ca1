//! The handle through which all work is asked for. Each kind of job adds its methods in a module.

mod adapters;
mod decide;
mod embed;
mod extract;
mod generate;
mod rerank;
mod speak;
mod tokenize;
mod transcribe;

use std::fmt;
use std::sync::Arc;

pub(crate) use extract::schema_of;
use lariat_core::{Capabilities, Error, ModelConfig, ModelInfo, Monitor, Output, Result, Sendable};

use crate::status::Health;
use crate::supervisor::{Fetch, Submission, SupervisorHandle};
use crate::task::{Mailbox, Task};
use crate::{EngineConfig, fetch};

/// Runs one model. Clones share it, and it needs no particular async runtime.
///
/// Every method that starts work returns a [`Task`] at once. When the last clone and the last
/// task are dropped, the engine closes in the background.
///
/// ```
/// # pollster::block_on(async {
/// use lariat::{Engine, Event, ModelConfig};
///
/// let model = ModelConfig::new("hf://HuggingFaceTB/SmolLM2-135M-Instruct").context(512);
/// let engine = Engine::load(model).await?;
/// let mut reply = engine.chat("What is the capital of France?");
/// while let Some(event) = reply.next().await {
///     if let Event::Text(text) = event {
///         print!("{text}");
///     }
/// }
/// println!("\n{} tokens", reply.await?.usage.completion_tokens);
/// engine.close().await?;
/// # Ok::<(), lariat::Error>(()) }).unwrap()
/// ```
#[derive(Clone)]
pub struct Engine(Arc<SupervisorHandle>);

impl Engine {
    /// An engine with no model yet. Give it one with [`set_model`](Self::set_model).
    pub fn new(config: EngineConfig) -> Self {
        Self::with_fetch(config, fetch::fetch)
    }

    pub(crate) fn with_fetch(config: EngineConfig, fetch: Fetch) -> Self {
        Self(Arc::new(SupervisorHandle::spawn(config, fetch)))
    }

    /// Loads a model in thread isolation, first downloading and importing it if need be.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// let mut loading = lariat::Engine::load("hf://HuggingFaceTB/SmolLM2-135M-Instruct");
    /// while let Some(lariat::Event::Progress(progress)) = loading.next().await {
    ///     eprintln!("{:?}: {} of {:?}", progress.stage, progress.done, progress.total);
    /// }
    /// let engine = loading.await?;
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn load(model: impl Into<ModelConfig>) -> Task<Engine> {
        Self::load_with(model, EngineConfig::new())
    }

    /// Like [`load`](Self::load), with a choice of isolation and limits.
    pub fn load_with(model: impl Into<ModelConfig>, config: EngineConfig) -> Task<Engine> {
        let engine = Self::new(config);
        engine.set_model(model).and_then(|()| Ok(engine))
    }

    /// Replaces the model.
    ///
    /// Earlier requests carry on while the files are fetched, and any that are left then end
    /// `Cancelled`. Later requests wait for the new model, and share this task's error if it
    /// fails. After a failure the engine still has its old model.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let before = engine.model();
    /// assert!(engine.set_model("missing.gguf").await.is_err());
    /// assert_eq!(engine.model(), before);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn set_model(&self, model: impl Into<ModelConfig>) -> Task<()> {
        self.request(Submission::SetModel(model.into()), |_| Some(()))
    }

    /// Cancels all work and frees the model. It ends `Ok` only when cleanup was verified.
    ///
    /// Every call, on any clone, gets the same result. A close cannot be cancelled.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// engine.close().await?;
    /// assert_eq!(engine.chat("Hello").await, Err(lariat::Error::Closed));
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn close(&self) -> Task<()> {
        self.request(Submission::Close, |_| Some(()))
    }

    /// The engine's model, once it has one.
    pub fn model(&self) -> Option<Arc<ModelInfo>> {
        self.0.status().model
    }

    /// What the engine's model can do: nothing, until it has one.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// use lariat::Feature;
    ///
    /// assert!(engine.capabilities().supports(Feature::Chat));
    /// let reason = engine.capabilities().check(Feature::ImageInput).unwrap_err();
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn capabilities(&self) -> Capabilities {
        self.model().map(|model| model.capabilities.clone()).unwrap_or_default()
    }

    /// The state of the worker.
    pub fn health(&self) -> Health {
        self.0.status().health
    }

    /// The id of the worker process, while there is one.
    pub fn worker_pid(&self) -> Option<u32> {
        self.0.status().worker_pid
    }

    /// Runs blocking work that needs no model as a task, with progress, cancel and deadline.
    pub(crate) fn spawn_blocking<T: Send + 'static>(
        work: impl FnOnce(Monitor) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let (send, result) = std::sync::mpsc::channel();
        let job =
            move |monitor: Monitor| work(monitor).map(|value| send.send(value).ok().and(None));
        let task = Self::new(EngineConfig::new())
            .request(Submission::BlockingJob(Box::new(job)), |_| Some(()));
        task.and_then(move |()| result.try_recv().map_err(Error::inference))
    }

    /// Sends a job to the model.
    pub(crate) fn run<R: Sendable + 'static>(&self, request: R) -> Task<R::Output> {
        self.request(Submission::Run(Arc::new(request.into())), R::output)
    }

    /// Sends a job to the model once, for `count` replies.
    fn run_choices<R: Sendable + 'static>(&self, request: R, count: usize) -> Vec<Task<R::Output>> {
        let mailboxes = self.0.submit_choices(request.into(), count);
        mailboxes.into_iter().map(|mailbox| self.task(mailbox, R::output)).collect()
    }

    pub(crate) fn request<T: Send + 'static>(
        &self,
        request: Submission,
        extract: fn(Output) -> Option<T>,
    ) -> Task<T> {
        self.task(self.0.submit(request), extract)
    }

    fn task<T: Send + 'static>(
        &self,
        mailbox: Arc<Mailbox>,
        extract: fn(Output) -> Option<T>,
    ) -> Task<T> {
        let engine = self.clone();
        Task::new(Arc::clone(&mailbox), async move {
            let output: Result<Output> = mailbox.outcome().await;
            // Held until here, so that a task keeps its engine alive.
            drop(engine);
            extract(output?)
                .ok_or_else(|| Error::inference("the worker sent the wrong kind of result"))
        })
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.0.status()).finish()
    }
}
