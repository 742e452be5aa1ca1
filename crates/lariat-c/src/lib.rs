//! Lariat's C ABI. `include/lariat.h` is its reference, and `lariat-wire` reads and writes its JSON.
//!
//! Handles are numbers that are never used twice. With pointers, a repeated close or a call that
//! races one could not be told from a good call.

mod event;
mod exports;
mod handles;
mod pointers;
mod running;
mod status;
mod wake;
