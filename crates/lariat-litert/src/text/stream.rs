//! Reads a reply until the runtime's last chunk, and passes a cancel on to the runtime.

use std::time::{Duration, Instant};

use lariat_core::{CancelToken, Error, Result};

use super::collector::Collector;
use crate::ffi::{Chunk, Conversation, process_cpu_time};

/// Each wake-up takes a core from threads that spin at barriers.
const POLL: Duration = Duration::from_millis(25);
/// The CPU time that counts as a sign of life. Polling alone takes minutes to use this much.
const WORK_BETWEEN_HEARTBEATS: Duration = Duration::from_millis(500);

/// Returns when the first chunk came. The native work has stopped, whatever the outcome.
pub fn read_reply(
    conversation: &mut Conversation,
    collector: &mut Collector,
    cancel: &CancelToken,
    heartbeat: &dyn Fn(),
) -> Result<Instant> {
    let (mut first, mut fault, mut cpu_time) = (None, None, process_cpu_time());
    loop {
        let is_unwanted = cancel.is_cancelled() || collector.has_enough() || fault.is_some();
        if is_unwanted {
            conversation.cancel();
        }
        match conversation.next(POLL) {
            Some(Chunk::Piece(_)) if is_unwanted => heartbeat(),
            Some(Chunk::Piece(json)) => {
                first.get_or_insert_with(Instant::now);
                heartbeat();
                fault = collector.take(&json).err();
            }
            Some(Chunk::End(outcome)) => {
                cancel.check()?;
                fault.map_or(Ok(()), Err)?;
                if !collector.has_enough() {
                    outcome.map_err(Error::inference)?;
                }
                return Ok(first.unwrap_or_else(Instant::now));
            }
            // A prefill is silent for as long as it takes, and a thread has no other sign of life.
            None => {
                let now = process_cpu_time();
                if !is_unwanted && now.abs_diff(cpu_time) >= WORK_BETWEEN_HEARTBEATS {
                    cpu_time = now;
                    heartbeat();
                }
            }
        }
    }
}
