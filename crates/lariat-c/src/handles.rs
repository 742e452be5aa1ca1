//! The numbers that stand for engines and tasks.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use crate::status::{Failure, Result};

/// One count for all tables, so that no task's handle is ever an engine's. Zero is never given out.
static NEXT: AtomicU64 = AtomicU64::new(1);

pub struct Handles<T> {
    live: Mutex<BTreeMap<u64, T>>,
    what: &'static str,
}

impl<T: Clone> Handles<T> {
    pub const fn new(what: &'static str) -> Self {
        Self { live: Mutex::new(BTreeMap::new()), what }
    }

    pub fn add(&self, value: T) -> u64 {
        let handle = NEXT.fetch_add(1, Ordering::Relaxed);
        self.live.lock().insert(handle, value);
        handle
    }

    pub fn get(&self, handle: u64) -> Result<T> {
        self.live.lock().get(&handle).cloned().ok_or_else(|| self.unknown(handle))
    }

    pub fn remove(&self, handle: u64) -> Result<T> {
        self.live.lock().remove(&handle).ok_or_else(|| self.unknown(handle))
    }

    fn unknown(&self, handle: u64) -> Failure {
        Failure::misuse(format!("{handle} is not the handle of {}", self.what))
    }
}
