//! A chat that keeps its own history, and runs the tool loop with the caller's handlers.

use std::path::PathBuf;
use std::sync::Arc;

use lariat::{ChatSession, Engine, Message, Reply, Restored, Result, Task, TextOptions, Tool};
use schemars::{JsonSchema, SchemaGenerator};

use crate::call::Call;
use crate::messages::{self, WireMessage};
use crate::method::{Method, method};
use crate::tools::ToolRequests;

/// How a session chats.
#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct SessionConfig {
    /// The options of each turn. Calls to the tools among them come back in the reply.
    options: Option<TextOptions>,
    /// The tools that the caller runs inside a turn, at each `tool_request` event.
    tools: Option<Vec<Tool>>,
    /// How many times in one turn tools may run. Default 8.
    tool_rounds: Option<usize>,
}

/// A conversation with an engine's model. Clones share its history.
#[derive(Clone)]
pub struct Session {
    chat: ChatSession,
    tools: Arc<[Tool]>,
}

impl Session {
    /// Reads the JSON object that configures a session.
    pub fn new(engine: &Engine, config: &str) -> Result<Self> {
        let mut fields = Call::new(config, Vec::new())?.fields;
        let SessionConfig { options, tools, tool_rounds } = SessionConfig {
            options: fields.take("options")?,
            tools: fields.take("tools")?,
            tool_rounds: fields.take("tool_rounds")?,
        };
        fields.finish()?;
        let (options, tools) = (options.unwrap_or_default(), tools.unwrap_or_default());
        tools.iter().cloned().fold(options.clone(), TextOptions::tool).validate()?;
        let chat = ChatSession::new(engine).options(options);
        Ok(Self {
            chat: tool_rounds.into_iter().fold(chat, ChatSession::tool_rounds),
            tools: tools.into(),
        })
    }

    /// The chat for one task, whose calls go to the requests that come with it.
    pub(crate) fn for_task(&self) -> (Arc<ToolRequests>, ChatSession) {
        let requests = Arc::<ToolRequests>::default();
        let chat = requests.serve(self.chat.clone(), &self.tools);
        (requests, chat)
    }
}

pub const ON_SESSION: &[Method<Session>] = &[
    method!("send"(
        session; messages: Vec<WireMessage> => messages::resolve; options: Option<TextOptions>
    ) -> Reply {
        let (requests, chat) = session.for_task();
        (requests, options.into_iter().fold(chat, ChatSession::options).send(messages))
    }),
    method!("history"(session) -> Vec<Message> { Task::ready(Ok(session.chat.history())) }),
    method!("set_history"(session; messages: Vec<WireMessage> => messages::resolve) -> () {
        Task::ready(session.chat.set_history(messages))
    }),
    // The tools are part of the prompt, whose cache is what is saved.
    method!("save"(session; path: PathBuf) -> usize { session.for_task().1.save(path) }),
    method!("restore"(session; path: PathBuf) -> Restored { session.chat.restore(path) }),
];
