//! A conversation, and the reply that the runtime's threads write into it.
//!
//! Deleting one that is replying crashes or deadlocks, and one that was cancelled or failed cannot
//! reply again. So a reply is always seen through to its last chunk, even when this is dropped.

use std::ffi::c_void;
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use serde_json::Value;

use super::api::Object;
use super::owned::Owned;
use super::strings::{c_text, text};
use super::{Api, ConversationSettings, Engine, Native, TurnSettings};
use crate::error_text::message;

pub enum Chunk {
    /// A piece of the reply, as a JSON message.
    Piece(String),
    End(Native<()>),
}

/// What the callback is given.
#[derive(Clone)]
struct Outbox {
    api: &'static Api,
    chunks: Sender<Chunk>,
}

pub struct Conversation {
    // Fields are dropped in order, and this one needs the next two for as long as it lives.
    object: Owned,
    outbox: Rc<Outbox>,
    engine: Rc<Engine>,
    chunks: Receiver<Chunk>,
    replying: bool,
}

impl Conversation {
    pub fn new(engine: &Rc<Engine>, settings: &ConversationSettings) -> Native<Self> {
        let api = engine.api;
        let config = settings.to_native(api)?;
        // SAFETY: the config is copied, and the engine is kept for the conversation's life.
        let object = unsafe {
            let raw = (api.conversation_create)(engine.object.raw, config.raw);
            Owned::new(api, raw, api.conversation_delete)?
        };
        let (sender, chunks) = channel();
        let outbox = Rc::new(Outbox { api, chunks: sender });
        Ok(Self { object, outbox, engine: Rc::clone(engine), chunks, replying: false })
    }

    /// The text that sending `messages` would add to what the model has read.
    pub fn render(&self, messages: &Value) -> Native<String> {
        let (api, messages) = (self.engine.api, c_text(messages.to_string())?);
        // SAFETY: the result belongs to the conversation, and is copied before the next call.
        let prompt = unsafe {
            text((api.conversation_render_message_to_string)(self.object.raw, messages.as_ptr()))
        };
        prompt.ok_or_else(|| api.take_error())
    }

    /// How many tokens the model has read and written, the one that ended a reply included.
    pub fn token_count(&self) -> Native<usize> {
        // SAFETY: the conversation is live.
        let count = unsafe { (self.engine.api.conversation_get_token_count)(self.object.raw) };
        count.try_into().map_err(|_| self.engine.api.take_error())
    }

    /// Starts a reply, whose chunks come from [`next`](Self::next).
    pub fn send(&mut self, messages: &Value, settings: &TurnSettings) -> Native<()> {
        let api = self.engine.api;
        let (messages, arguments) = (c_text(messages.to_string())?, settings.to_native(api)?);
        // SAFETY: the runtime copies the messages and arguments. The outbox outlives the native
        // conversation, which is not deleted before its last chunk.
        let status = unsafe {
            (api.conversation_send_message_stream)(
                self.object.raw,
                messages.as_ptr(),
                c"{}".as_ptr(),
                arguments.raw,
                deliver,
                Rc::as_ptr(&self.outbox).cast_mut().cast(),
            )
        };
        self.replying = status == 0;
        if self.replying { Ok(()) } else { Err(api.take_error()) }
    }

    /// The next chunk, if one comes within `patience`.
    pub fn next(&mut self, patience: Duration) -> Option<Chunk> {
        let chunk = self.chunks.recv_timeout(patience).ok()?;
        self.replying &= !matches!(chunk, Chunk::End(_));
        Some(chunk)
    }

    /// Stops the reply at its next token, but does not interrupt a prefill. The runtime forgets a
    /// cancel that comes between its tasks, so repeat this until the last chunk.
    pub fn cancel(&self) {
        // SAFETY: this call is made for use while the runtime's threads work.
        unsafe { (self.engine.api.conversation_cancel_process)(self.object.raw) }
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        while self.replying {
            self.cancel();
            self.next(Duration::from_millis(20));
        }
    }
}

/// Runs on the runtime's threads, or on the caller's inside `send`.
unsafe extern "C" fn deliver(outbox: *mut c_void, chunk: Object) {
    // SAFETY: the outbox lives at least until the last chunk is received, and is cloned before
    // that can happen. The chunk and its strings live through this call.
    let (outbox, piece, error, is_last) = unsafe {
        let outbox = (*outbox.cast::<Outbox>()).clone();
        let api = outbox.api;
        let (piece, error) =
            ((api.stream_chunk_get_text)(chunk), (api.stream_chunk_get_error)(chunk));
        (outbox, text(piece), text(error), (api.stream_chunk_is_final)(chunk))
    };
    if let Some(piece) = piece.filter(|piece| !piece.is_empty()) {
        let _ = outbox.chunks.send(Chunk::Piece(piece));
    }
    if is_last || error.is_some() {
        let _ = outbox.chunks.send(Chunk::End(error.map_or(Ok(()), |error| Err(message(&error)))));
    }
}
