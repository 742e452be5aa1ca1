//! A worker is a Web Worker, with a memory of its own and the module that has its provider.

use std::io::{self, Read, Write};
use std::path::Path;
use std::time::Duration;

pub use lariat_browser::exit as exit_now;
use lariat_browser::{Channel, Worker};

use super::{Ending, Spawned};

pub struct Child(Worker);

pub fn spawn(_executable: &Path, provider: &str) -> io::Result<Spawned> {
    let (worker, channel, log) = Worker::start(provider)?;
    let (orders, reports) = (Box::new(channel.clone()), Box::new(channel));
    Ok(Spawned { child: Child(worker), orders, reports, log: Box::new(log) })
}

impl Child {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.0.terminate()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Ending>> {
        Ok(self.0.ending()?.map(|reason| Ending { reason, signal: None }))
    }
}

pub fn parent() -> io::Result<(impl Read, impl Write + Send)> {
    Ok((Channel::to_parent(), Channel::to_parent()))
}

/// A browser does not tell, so progress is judged by heartbeats alone.
pub fn process_cpu_time() -> Duration {
    Duration::ZERO
}
