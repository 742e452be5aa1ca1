//! The limit on the memory that snapshots and parked sequences take outside llama.cpp.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;

pub struct Budget {
    pub limit: usize,
    used: Rc<Cell<usize>>,
}

/// Bytes that llama.cpp saved. They count against their budget until the last clone is dropped.
#[derive(Clone)]
pub struct SavedState(Rc<Counted>);

struct Counted {
    bytes: Vec<u8>,
    used: Rc<Cell<usize>>,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Rc::default() }
    }

    pub fn has_room(&self, bytes: usize) -> bool {
        self.used.get() + bytes <= self.limit
    }

    /// Keeps bytes that there is room for.
    pub fn keep(&self, bytes: Vec<u8>) -> SavedState {
        assert!(self.has_room(bytes.len()), "the cache's memory budget was not checked");
        self.used.set(self.used.get() + bytes.len());
        SavedState(Rc::new(Counted { bytes, used: Rc::clone(&self.used) }))
    }
}

impl Deref for SavedState {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0.bytes
    }
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.used.set(self.used.get() - self.bytes.len());
    }
}
