//! What a voice session needs of a chat: replies on a copy, of which it keeps only a part.

use std::sync::Arc;

use lariat_core::Message;
use parking_lot::Mutex;

use super::ChatSession;
use super::handler::Handler;
use super::history::History;
use crate::{Engine, Task};

impl ChatSession {
    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// A chat with its own copy of the finished turns, and with each handler passed through `wrap`.
    pub(crate) fn copy_with(&self, wrap: impl Fn(Handler) -> Handler) -> Self {
        let (mut copy, mut own) = (History::default(), self.history.lock());
        (copy.messages, copy.trimmed) = (own.settled().messages.clone(), own.trimmed);
        drop(own);
        let handlers = self.handlers.iter().map(|(name, it)| (name.clone(), wrap(Arc::clone(it))));
        Self { handlers: handlers.collect(), history: Arc::new(Mutex::new(copy)), ..self.clone() }
    }

    /// Adds `messages` from a `copy` that was made at a history of this `length`. What the copy has
    /// trimmed since holds here too, unless the history has been changed meanwhile.
    pub(crate) fn append_from(&self, copy: &Self, length: usize, messages: Vec<Message>) {
        let trimmed = copy.history.lock().trimmed;
        let mut history = self.history.lock();
        if history.settled().messages.len() == length {
            history.trimmed = trimmed;
        }
        history.messages.extend(messages);
    }

    /// Has the model read the history and `messages`, so that the next turn finds its start cached.
    pub(crate) fn prefill(&self, messages: Vec<Message>) -> Task<()> {
        let mut all = self.history.lock().settled().visible(false);
        all.extend(messages);
        let options = self.with_tools(&self.options).max_tokens(1);
        self.engine.chat_with_faults(all, options).and_then(|_| Ok(()))
    }
}
