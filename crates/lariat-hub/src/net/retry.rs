//! Which failures are tried again, and how long to wait before that.

use std::time::{Duration, SystemTime};

use lariat_core::{Error, Monitor, Progress, Result, Stage};

use super::exchange::Response;
use super::failure::Failure;
use crate::wait;

/// Attempts in a row that may fail. One that gets further than any before starts the count again.
const MAX_ATTEMPTS: u32 = 5;

/// The longest pause after a fault, whatever `Retry-After` asks for.
const MAX_DELAY: Duration = Duration::from_secs(60);

/// The most that those attempts wait for rate limits, in all. The hub's window is five minutes.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(10 * 60);

const SECOND: Duration = Duration::from_secs(1);

pub(crate) struct Backoff {
    first_delay: Duration,
    failures: u32,
    rate_limit_wait: Duration,
}

impl Backoff {
    pub fn new(first_delay: Duration) -> Self {
        Self { first_delay, failures: 0, rate_limit_wait: Duration::ZERO }
    }

    pub fn reset(&mut self) {
        *self = Self::new(self.first_delay);
    }

    /// Waits until the next attempt is due, or returns the error if there is to be none.
    pub fn pause(&mut self, failure: Failure, monitor: Monitor) -> Result<()> {
        match failure {
            Failure::Permanent(error) => Err(error),
            Failure::Transient { message, retry_after } => {
                let delay = self.count_failure(&message)?;
                let delay = delay.max(retry_after.unwrap_or_default()).min(MAX_DELAY);
                tracing::warn!("{message}; trying again in {delay:?}");
                wait::sleep(delay, monitor.cancel)
            }
            Failure::RateLimited { message, host, retry_after } => {
                let delay = self.count_failure(&message)?.max(retry_after.unwrap_or_default());
                self.rate_limit_wait = self.rate_limit_wait.saturating_add(delay);
                if self.rate_limit_wait > MAX_RATE_LIMIT_WAIT {
                    return Err(Error::download(format!(
                        "{message}; try again in {} s (Lariat waits at most {} s in all)",
                        delay.as_secs(),
                        MAX_RATE_LIMIT_WAIT.as_secs()
                    )));
                }
                count_down(delay, &host, monitor)
            }
        }
    }

    /// Returns the pause that is due when the server asks for none.
    fn count_failure(&mut self, message: &str) -> Result<Duration> {
        let delay = self.first_delay.saturating_mul(1 << self.failures);
        self.failures += 1;
        if self.failures == MAX_ATTEMPTS {
            return Err(Error::download(format!("{message} (tried {MAX_ATTEMPTS} times)")));
        }
        Ok(delay.min(MAX_DELAY))
    }
}

fn count_down(delay: Duration, host: &str, monitor: Monitor) -> Result<()> {
    let seconds = delay.as_secs_f64().ceil() as u64;
    for done in 0..seconds {
        (monitor.report)(Progress::new(Stage::RateLimit, host, done, Some(seconds)));
        wait::sleep(SECOND, monitor.cancel)?;
    }
    Ok(())
}

/// How long a response asks its client to wait, by `RateLimit` or `Retry-After`.
pub(super) fn requested_wait(response: &Response) -> Option<Duration> {
    let quotas = response.headers("ratelimit").flat_map(|header| header.split(','));
    let retry_after = response.header("retry-after").and_then(|value| {
        let until =
            || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
        value.parse().map(Duration::from_secs).ok().or_else(until)
    });
    quotas.filter_map(time_to_refill).chain(retry_after).max()
}

/// Reads a quota such as `"api";r=0;t=55`, where `r` requests remain for `t` seconds.
fn time_to_refill(quota: &str) -> Option<Duration> {
    let number = |key: &str| {
        let mut parameters = quota.split(';').filter_map(|parameter| parameter.split_once('='));
        parameters.find(|(name, _)| name.trim() == key)?.1.trim().parse::<u64>().ok()
    };
    // The seconds may have been rounded down, and a request that comes early is refused again.
    (number("r")? == 0).then_some(Duration::from_secs(number("t")?.saturating_add(1)))
}
