//! Has `cargo test` run every Rust example of the manual. `build.rs` gathers the pages.

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));
