//! What a method is called on.

use lariat::{Engine, Error, Result};

use crate::call::Call;
use crate::controls::ON_TASK;
use crate::method::Method;
use crate::methods::{ON_ENGINE, WITHOUT_ENGINE};
use crate::session::{ON_SESSION, Session};
use crate::started::{Controls, Started};

/// What a method is called on.
#[derive(Clone)]
pub enum Target {
    /// An engine.
    Engine(Engine),
    /// A chat session.
    Session(Box<Session>),
    /// A task that is running.
    Task(Controls),
}

impl Target {
    /// Starts a method. The request names images and sounds by their index in `buffers`.
    pub fn start(&self, method: &str, request: &str, buffers: Vec<&[u8]>) -> Result<Started> {
        let call = Call::new(request, buffers)?;
        match self {
            Self::Engine(engine) => (find(ON_ENGINE, method, "lariat_start")?.run)(engine, call),
            Self::Session(session) => (find(ON_SESSION, method, "a session")?.run)(session, call),
            Self::Task(task) => (find(ON_TASK, method, "lariat_control")?.run)(task, call),
        }
    }
}

/// Starts a method that needs no engine.
pub fn manage(method: &str, request: &str) -> Result<Started> {
    let call = Call::new(request, Vec::new())?;
    (find(WITHOUT_ENGINE, method, "lariat_manage")?.run)(&(), call)
}

/// Calls a method of a task, and waits for it.
pub fn control(task: Controls, method: &str, request: &str) -> Result<()> {
    Target::Task(task).start(method, request, Vec::new())?.wait()
}

fn find<'a, T>(methods: &'a [Method<T>], name: &str, owner: &str) -> Result<&'a Method<T>> {
    let unknown = || Error::invalid("method", format!("{owner} has no {name:?}"));
    methods.iter().find(|method| method.name == name).ok_or_else(unknown)
}
