//! The first part of each frame. The second is the JSON of `lariat-wire`, and the rest are buffers.

use serde::{Deserialize, Serialize};

/// The page numbers its engines, sessions and tasks.
pub type Id = u32;

#[derive(Deserialize)]
pub struct Header {
    pub id: Id,
    #[serde(flatten)]
    pub order: Order,
}

#[derive(Deserialize)]
#[serde(tag = "order", rename_all = "snake_case")]
pub enum Order {
    Engine,
    Session {
        engine: Id,
    },
    /// Starts a method that needs no engine.
    Manage {
        method: String,
    },
    Start {
        target: Id,
        method: String,
    },
    Talk {
        recognizer: Id,
        session: Id,
        voice: Id,
    },
    /// Replaces a session's history. The page counts its edits, to know a stale copy by.
    SetHistory {
        edit: u32,
    },
    /// Allows a task so many more events, which keeps the backpressure of a reader.
    Read {
        count: usize,
    },
    /// Takes samples to play from a conversation.
    Pull {
        count: usize,
    },
    Cancel,
    Drop,
}

/// The page reads a status and a history without waiting, so it gets a copy whenever they change.
#[derive(Serialize)]
#[serde(tag = "reply", rename_all = "snake_case")]
pub enum Reply {
    /// An event or the outcome, with any samples.
    Event {
        id: Id,
    },
    Status {
        id: Id,
    },
    History {
        id: Id,
        edit: u32,
    },
    /// The speech among the samples that were pulled.
    Speech {
        id: Id,
    },
}
