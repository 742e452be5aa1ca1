//! Web Workers, as the browser's child processes.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, LazyLock};

use serde_json::json;

use crate::ffi::{Opened, call, parent_port};

/// A Worker that runs a model.
pub struct Worker(u32);

/// The bytes to and from another Worker or the page. Clones share them.
#[derive(Clone)]
pub struct Channel(Arc<File>);

impl Worker {
    /// Starts the module that has this provider. With it come its channel and what it prints.
    pub fn start(provider: &str) -> io::Result<(Self, Channel, File)> {
        let (id, Opened(channel), Opened(log)) = call("startWorker", json!(provider))?;
        Ok((Self(id), Channel(Arc::new(channel)), log))
    }

    /// The number in its name, which is `lariat-model-NUMBER`.
    pub fn id(&self) -> u32 {
        self.0
    }

    /// Asks the page to terminate it.
    pub fn terminate(&self) -> io::Result<()> {
        call("terminateWorker", json!(self.0))
    }

    /// Why it ended, once the browser has let go of it.
    pub fn ending(&self) -> io::Result<Option<String>> {
        call("workerEnding", json!(self.0))
    }
}

impl Channel {
    /// The one to whatever started this Worker.
    pub fn to_parent() -> Self {
        static PORT: LazyLock<Arc<File>> = LazyLock::new(|| Arc::new(parent_port()));
        Self(Arc::clone(&PORT))
    }
}

impl Read for Channel {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        (&*self.0).read(into)
    }
}

impl Write for Channel {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (&*self.0).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Has this Worker terminated, with all of its threads.
pub fn exit(code: i32) -> ! {
    let _ = call::<()>("exit", json!(code));
    loop {
        std::thread::park();
    }
}
