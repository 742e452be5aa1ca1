//! Which failures are tried again, and how long to wait before that.

use std::time::Duration;

use lariat_core::{CancelToken, Error, Result};

use crate::wait;

/// Attempts in a row that may fail. One that gets further than any before starts the count again.
const MAX_ATTEMPTS: u32 = 5;

/// The longest pause, whatever `Retry-After` asks for.
const MAX_DELAY: Duration = Duration::from_secs(60);

/// Why one attempt failed.
pub(crate) enum Failure {
    /// Another attempt may succeed.
    Transient {
        message: String,
        retry_after: Option<Duration>,
    },
    Permanent(Error),
}

impl Failure {
    pub fn transient(message: String) -> Self {
        Self::Transient { message, retry_after: None }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

pub(crate) struct Backoff {
    first_delay: Duration,
    failures: u32,
}

impl Backoff {
    pub fn new(first_delay: Duration) -> Self {
        Self { first_delay, failures: 0 }
    }

    pub fn reset(&mut self) {
        self.failures = 0;
    }

    /// Waits until the next attempt is due, or returns the error if there is to be none.
    pub fn pause(&mut self, failure: Failure, cancel: &CancelToken) -> Result<()> {
        let (message, retry_after) = match failure {
            Failure::Permanent(error) => return Err(error),
            Failure::Transient { message, retry_after } => (message, retry_after),
        };
        let delay = self.first_delay.saturating_mul(1 << self.failures);
        self.failures += 1;
        if self.failures == MAX_ATTEMPTS {
            return Err(Error::download(format!("{message} (tried {MAX_ATTEMPTS} times)")));
        }
        let delay = delay.max(retry_after.unwrap_or_default()).min(MAX_DELAY);
        tracing::warn!("{message}; trying again in {delay:?}");
        wait::sleep(delay, cancel)
    }
}
