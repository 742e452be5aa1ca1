//! What the WebAssembly build asks of the browser, beyond the system calls for files.
//!
//! `bindings/javascript/src/worker/` answers both. Each call blocks until the Worker's event loop
//! has done so, so none can be made on that loop's own thread.
#![cfg(unix)]

mod fetch;
mod ffi;
mod storage;
mod words;
mod worker;

pub use fetch::{Response, fetch, fetch_voice_detector};
pub use storage::{Estimate, estimate_storage, try_lock};
pub use words::word_bounds;
pub use worker::{Channel, Worker, exit};

/// The bytes that 32-bit pointers reach. Each Worker has so many for itself.
pub const ADDRESS_SPACE: u64 = 1 << 32;
