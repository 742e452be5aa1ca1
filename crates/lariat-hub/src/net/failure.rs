//! How an attempt at a request fails, and how its URL is shown.

use std::time::Duration;

use lariat_core::Error;
use ureq::http::Uri;

use crate::redact;

/// Why one attempt failed.
pub(crate) enum Failure {
    /// Another attempt may succeed.
    Transient {
        message: String,
        retry_after: Option<Duration>,
    },
    /// `host` takes no more requests for now.
    RateLimited {
        message: String,
        host: String,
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

pub(crate) fn printable(uri: &Uri) -> String {
    redact(&uri.to_string())
}
