//! Tells a slow worker from a frozen or stalled one.
//!
//! Silence is counted in pings rather than by the clock, so a machine that slept, or a host that
//! was stopped, is not taken for a dead worker.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use lariat_core::RequestId;

use super::after;
use crate::Limits;
use crate::worker::Vitals;

const PINGS_PER_TIMEOUT: u32 = 10;
/// Answering pings costs CPU time too, so less than this share of an interval is no sign of work.
const IDLE_CPU_SHARE: u32 = 100;

pub struct Watchdog {
    limits: Limits,
    interval: Duration,
    pub next_ping: Instant,
    unanswered: u32,
    last: Vitals,
    without_heartbeat: Duration,
    without_any_sign: Duration,
    /// How long each preparation has been running, by its requests.
    preparing: HashMap<Vec<RequestId>, Duration>,
}

impl Watchdog {
    pub fn new(limits: Limits) -> Self {
        let interval = (limits.ping_timeout.min(limits.stall_timeout) / PINGS_PER_TIMEOUT)
            .max(Duration::from_millis(1));
        Self {
            limits,
            interval,
            next_ping: after(Instant::now(), interval),
            unanswered: 0,
            last: Vitals::default(),
            without_heartbeat: Duration::ZERO,
            without_any_sign: Duration::ZERO,
            preparing: HashMap::new(),
        }
    }

    /// Whether a ping is due, which the caller must then send.
    pub fn take_ping(&mut self, now: Instant) -> bool {
        let due = now >= self.next_ping;
        if due {
            self.next_ping = after(now, self.interval);
            self.unanswered += 1;
        }
        due
    }

    pub fn record(&mut self, vitals: Vitals) {
        let advanced = !vitals.busy || vitals.heartbeats != self.last.heartbeats;
        let computed =
            vitals.cpu_time.saturating_sub(self.last.cpu_time) > self.interval / IDLE_CPU_SHARE;
        let lengthen =
            |silence: Duration, ended| if ended { Duration::ZERO } else { silence + self.interval };
        self.without_heartbeat = lengthen(self.without_heartbeat, advanced);
        self.without_any_sign = lengthen(self.without_any_sign, advanced || computed);
        let lengthened = |ids: &Vec<RequestId>| {
            (
                ids.clone(),
                self.preparing.get(ids).map_or(Duration::ZERO, |so_far| *so_far + self.interval),
            )
        };
        self.preparing = vitals.preparing.iter().map(lengthened).collect();
        self.unanswered = 0;
        self.last = vitals;
    }

    /// Starts the count again, for a worker that has just finished loading.
    pub fn reset(&mut self) {
        (self.without_heartbeat, self.without_any_sign) = (Duration::ZERO, Duration::ZERO);
    }

    /// A ping has gone unanswered for a whole interval.
    pub fn is_late(&self) -> bool {
        self.unanswered > 1
    }

    pub fn is_frozen(&self) -> bool {
        self.is_late()
            && self.interval.saturating_mul(self.unanswered - 1) >= self.limits.ping_timeout
    }

    /// Busy, with no event, heartbeat or CPU time.
    pub fn is_stalled(&self) -> bool {
        self.without_any_sign > self.limits.stall_timeout
    }

    /// Busy with no event or heartbeat, though it may be using the CPU.
    pub fn has_been_in_one_call_for(&self, time: Duration) -> bool {
        self.without_heartbeat > time
    }

    /// The requests that the backend's current call is working on.
    pub fn in_call(&self) -> &[RequestId] {
        &self.last.in_call
    }

    /// The requests of each preparation that has run for too long.
    pub fn overdue_preparations(&self) -> Vec<Vec<RequestId>> {
        let overdue = self.preparing.iter().filter(|(_, time)| **time > self.limits.stall_timeout);
        overdue.map(|(ids, _)| ids.clone()).collect()
    }
}
