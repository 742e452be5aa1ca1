//! The handle through which all work is asked for.

use std::fmt;
use std::sync::Arc;

use lariat_core::{
    AudioSource, Capabilities, Error, ImageSource, IntoMessages, Job, Message, ModelConfig,
    ModelInfo, Monitor, Output, Part, Reply, Result, TextOptions,
};

use crate::status::Health;
use crate::supervisor::{Plugins, Request, SupervisorHandle};
use crate::task::Task;
use crate::{EngineConfig, backends, fetch};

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
        Self::with_plugins(config, Plugins { fetch: fetch::fetch, load: backends::load })
    }

    pub(crate) fn with_plugins(config: EngineConfig, plugins: Plugins) -> Self {
        Self(Arc::new(SupervisorHandle::spawn(config, plugins)))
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
        self.request(Request::SetModel(model.into()), |_| Some(()))
    }

    /// Replies to a conversation, through the model's own chat template.
    pub fn chat(&self, messages: impl IntoMessages) -> Task<Reply> {
        self.chat_with(messages, &TextOptions::new())
    }

    /// Like [`chat`](Self::chat), with options.
    ///
    /// With tools, the reply may list calls for the caller to run. One that breaks its tool's
    /// schema fails the task. A [`ChatSession`](crate::ChatSession) runs them itself.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// use lariat::{Message, Sampling, TextOptions};
    ///
    /// let messages = [Message::system("Be brief."), Message::user("What is the capital of France?")];
    /// let options = TextOptions::new().sampling(Sampling::greedy()).max_tokens(20);
    /// assert!(engine.chat_with(messages, &options).await?.text.contains("Paris"));
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn chat_with(&self, messages: impl IntoMessages, options: &TextOptions) -> Task<Reply> {
        self.chat_with_faults(messages.into_messages(), options.clone()).and_then(
            |(reply, faults)| match faults.into_iter().flatten().next() {
                Some(fault) => Err(Error::inference(fault)),
                None => Ok(reply),
            },
        )
    }

    /// A reply and, if any of its calls breaks its tool's schema, the fault of each.
    pub(crate) fn chat_with_faults(
        &self,
        mut messages: Vec<Message>,
        options: TextOptions,
    ) -> Task<(Reply, Vec<Option<String>>)> {
        if let Err(error) = anchor_media(&mut messages) {
            return Task::failed(error);
        }
        self.run(Job::Chat { messages, options }, |output| match output {
            Output::FaultyCalls(reply, faults) => Some((*reply, faults)),
            other => into_reply(other).map(|reply| (reply, Vec::new())),
        })
    }

    /// Continues raw text. Spellings of control tokens in it are read as those tokens, so use
    /// [`chat`](Self::chat) for text that comes from users.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let reply = engine.complete("Once upon a", &lariat::TextOptions::new().max_tokens(1)).await?;
    /// assert_eq!(reply.usage.completion_tokens, 1);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn complete(&self, prompt: impl Into<String>, options: &TextOptions) -> Task<Reply> {
        self.run(Job::Complete { prompt: prompt.into(), options: options.clone() }, into_reply)
    }

    /// The token ids of `text`. Spellings of control tokens are parsed, and no token is added.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let tokens = engine.tokenize("Hello, world").await?;
    /// assert_eq!(engine.detokenize(tokens).await?, "Hello, world");
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn tokenize(&self, text: impl Into<String>) -> Task<Vec<u32>> {
        self.run(Job::Tokenize { text: text.into() }, |output| match output {
            Output::Tokens(tokens) => Some(tokens),
            _ => None,
        })
    }

    /// The text of token ids, control tokens included.
    pub fn detokenize(&self, tokens: impl Into<Vec<u32>>) -> Task<String> {
        self.run(Job::Detokenize { tokens: tokens.into() }, |output| match output {
            Output::Text(text) => Some(text),
            _ => None,
        })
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
        self.request(Request::Close, |_| Some(()))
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
    pub(crate) fn chore<T: Send + 'static>(
        work: impl FnOnce(Monitor) -> Result<T> + Send + 'static,
    ) -> Task<T> {
        let (send, result) = std::sync::mpsc::channel();
        let chore =
            move |monitor: Monitor| work(monitor).map(|value| send.send(value).ok().and(None));
        let task =
            Self::new(EngineConfig::new()).request(Request::Chore(Box::new(chore)), |_| Some(()));
        task.and_then(move |()| result.try_recv().map_err(Error::inference))
    }

    pub(crate) fn run<T: Send + 'static>(
        &self,
        job: Job,
        extract: fn(Output) -> Option<T>,
    ) -> Task<T> {
        self.request(Request::Run(Arc::new(job)), extract)
    }

    pub(crate) fn request<T: Send + 'static>(
        &self,
        request: Request,
        extract: fn(Output) -> Option<T>,
    ) -> Task<T> {
        let mailbox = self.0.submit(request);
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

/// A worker process may have another working folder than the caller now has.
pub(crate) fn anchor_media(messages: &mut [Message]) -> Result<()> {
    for part in messages.iter_mut().flat_map(|message| &mut message.content) {
        if let Part::Image(ImageSource::File(path)) | Part::Audio(AudioSource::File(path)) = part {
            *path = fetch::absolute(path.clone())?;
        }
    }
    Ok(())
}

fn into_reply(output: Output) -> Option<Reply> {
    match output {
        Output::Reply(reply) => Some(*reply),
        _ => None,
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.0.status()).finish()
    }
}
