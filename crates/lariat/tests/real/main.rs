//! What the engine adds to its backends, on the real runtimes. Each backend has tests of its own.

mod files;
#[cfg(feature = "litert")]
mod runtimes;
mod saving;
mod sessions;
mod storage;

use lariat_testing as support;
