//! A conversation that keeps its own history and runs its own tools.

mod copy;
mod file;
pub(crate) mod handler;
mod history;
mod saving;
mod stored;
mod turn;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use handler::Handler;
use history::History;
use lariat_core::{IntoMessages, Message, Reply, Result, TextOptions, Tool, ToolCall};
use parking_lot::Mutex;
pub use saving::Restored;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::engine::schema_of;
use crate::{Engine, Task};

const DEFAULT_TOOL_ROUNDS: usize = 8;

/// A conversation with an engine's model. Clones share one history.
///
/// Each turn reuses the cached prefix. When the context fills, the oldest whole turns are left
/// out, as [`Event::Trimmed`](crate::Event::Trimmed) reports. A turn that fails or is cancelled
/// before any output is rolled back. After output, what was read of the reply is kept.
///
/// ```
/// # pollster::block_on(async {
/// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
/// #[derive(serde::Deserialize, schemars::JsonSchema)]
/// struct Sum {
///     a: f64,
///     b: f64,
/// }
///
/// let chat = lariat::ChatSession::new(&engine)
///     .system("Be brief.")
///     .options(lariat::TextOptions::new().sampling(lariat::Sampling::greedy()).max_tokens(30))
///     .tool("add", "Adds two numbers.", |Sum { a, b }| Ok::<_, String>(a + b));
/// println!("{}", chat.send("What is 17 plus 25?").await?.text);
/// # Ok::<(), lariat::Error>(()) }).unwrap()
/// ```
#[derive(Clone)]
pub struct ChatSession {
    engine: Engine,
    options: TextOptions,
    handlers: HashMap<String, Handler>,
    /// The tools that have handlers, which go after those of the options.
    tools: Vec<Tool>,
    tool_rounds: usize,
    history: Arc<Mutex<History>>,
}

impl ChatSession {
    /// An empty conversation.
    pub fn new(engine: &Engine) -> Self {
        Self {
            engine: engine.clone(),
            options: TextOptions::new(),
            handlers: HashMap::new(),
            tools: Vec::new(),
            tool_rounds: DEFAULT_TOOL_ROUNDS,
            history: Arc::default(),
        }
    }

    /// Adds instructions, which are never trimmed.
    #[must_use]
    pub fn system(self, instructions: impl Into<String>) -> Self {
        self.history.lock().messages.push(Message::system(instructions));
        self
    }

    /// Sets the options of every turn. Trimming is always on.
    #[must_use]
    pub fn options(self, options: TextOptions) -> Self {
        Self { options, ..self }
    }

    /// Sets how many times in one turn tools may run. One more ends it `Truncated`. Default 8.
    #[must_use]
    pub fn tool_rounds(self, tool_rounds: usize) -> Self {
        Self { tool_rounds, ..self }
    }

    /// Adds a tool whose arguments are the fields of `A`. Its result, error or panic goes back to
    /// the model. It runs on a thread of its own, which a cancel does not stop; its result is dropped.
    #[must_use]
    pub fn tool<A, R, E>(
        self,
        name: &str,
        description: &str,
        handler: impl Fn(A) -> Result<R, E> + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        E: Display,
    {
        self.with_handler(
            Tool::new(name, description, schema_of::<A>()),
            handler::blocking(handler),
        )
    }

    /// Like [`tool`](Self::tool), for an async handler. It runs where the turn's task is polled,
    /// and a cancel drops it.
    #[must_use]
    pub fn async_tool<A, R, E, F>(
        self,
        name: &str,
        description: &str,
        handler: impl Fn(A) -> F + Send + Sync + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema,
        R: Serialize,
        E: Display,
        F: Future<Output = Result<R, E>> + Send + 'static,
    {
        self.with_handler(
            Tool::new(name, description, schema_of::<A>()),
            handler::asynchronous(handler),
        )
    }

    /// Adds a tool whose handler takes the call as it is, and gives the text of its result.
    #[doc(hidden)]
    #[must_use]
    pub fn raw_tool<F: Future<Output = String> + Send + 'static>(
        self,
        tool: Tool,
        handler: impl Fn(&ToolCall) -> F + Send + Sync + 'static,
    ) -> Self {
        self.with_handler(tool, Arc::new(move |call| Box::pin(handler(call))))
    }

    /// Adds messages and gets the reply, running tools until the model answers. Tools run, in
    /// order, only while the task is being read or awaited.
    ///
    /// Calls to tools that have no handler come back in the reply: send their results next. While
    /// another turn is running and has not been cancelled, this ends `Busy`.
    pub fn send(&self, messages: impl IntoMessages) -> Task<Reply> {
        self.send_with(messages, &self.options)
    }

    /// Like [`send`](Self::send), with other options for this turn. A tool choice that forces a
    /// call holds for the first round only.
    pub fn send_with(&self, messages: impl IntoMessages, options: &TextOptions) -> Task<Reply> {
        turn::start(self.clone(), messages.into_messages(), self.with_tools(options))
            .unwrap_or_else(Task::failed)
    }

    /// Every message of the finished turns, those that were trimmed included.
    pub fn history(&self) -> Vec<Message> {
        self.history.lock().settled().messages.clone()
    }

    /// Replaces the history, to edit it or start over. It is `Busy` during a turn.
    pub fn set_history(&self, messages: impl IntoMessages) -> Result<()> {
        self.history.lock().replace(messages.into_messages(), 0)
    }

    fn with_handler(mut self, tool: Tool, handler: Handler) -> Self {
        self.handlers.insert(tool.name.clone(), handler);
        self.tools.push(tool);
        self
    }

    fn with_tools(&self, options: &TextOptions) -> TextOptions {
        self.tools.iter().cloned().fold(options.clone().trim(true), TextOptions::tool)
    }
}

impl fmt::Debug for ChatSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ChatSession")
            .field("messages", &self.history.lock().messages.len())
            .finish_non_exhaustive()
    }
}
