//! One call of a method: its request is read whole, and only then does its work start.

use std::sync::Arc;
use std::time::Duration;

use lariat::{Error, Result, Task};
use lariat_core::json::{Fields, SizeLimits};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::events::done_json;
use crate::input::{Feed, Input};
use crate::media::Buffers;
use crate::started::Started;
use crate::tools::ToolRequests;

/// Room for the library's 8 MiB of text with every byte escaped. Media goes in buffers.
pub const LIMITS: SizeLimits = SizeLimits { bytes: 64 << 20, depth: 127, values: usize::MAX };

/// A request that is being read.
pub struct Call<'a> {
    pub json: &'a str,
    pub fields: Fields,
    pub buffers: Buffers<'a>,
}

/// What a method's body gives: a task that ends with a `T`, and what steers it.
pub trait Work<T> {
    fn into_parts(self) -> (Task<T>, Input, Arc<ToolRequests>);
}

impl<T> Work<T> for Task<T> {
    fn into_parts(self) -> (Task<T>, Input, Arc<ToolRequests>) {
        (self, Input::default(), Arc::default())
    }
}

impl<T> Work<T> for (Feed, Task<T>) {
    fn into_parts(self) -> (Task<T>, Input, Arc<ToolRequests>) {
        (self.1, Input::new(self.0), Arc::default())
    }
}

impl<T, W: Work<T>> Work<T> for (Arc<ToolRequests>, W) {
    fn into_parts(self) -> (Task<T>, Input, Arc<ToolRequests>) {
        let (task, input, _) = self.1.into_parts();
        (task, input, self.0)
    }
}

impl<'a> Call<'a> {
    pub fn new(json: &'a str, buffers: Vec<&'a [u8]>) -> Result<Self> {
        let fields = Fields::parse("request", json.as_bytes(), LIMITS)?;
        Ok(Self { json, fields, buffers: Buffers::new(buffers) })
    }

    pub fn optional<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        self.fields.take(name).map(Option::unwrap_or_default)
    }

    pub fn timeout(&mut self) -> Result<Duration> {
        let seconds = self.fields.take("timeout")?;
        let timeout = seconds.map_or(Ok(Duration::MAX), Duration::try_from_secs_f64);
        timeout.map_err(|error| Error::invalid("timeout", error))
    }

    /// Starts the work, unless a field or a buffer is left over.
    pub fn start<T, W>(self, timeout: Duration, work: impl FnOnce() -> W) -> Result<Started>
    where
        T: Serialize + Send + 'static,
        W: Work<T>,
    {
        self.fields.finish().and(self.buffers.finish())?;
        let (task, input, tools) = work().into_parts();
        Ok(Started::new(task.timeout(timeout).and_then(done_json), input, tools))
    }
}
