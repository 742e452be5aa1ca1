//! Has `cargo test` compile the manual's examples.

#[doc = include_str!("../../../README.md")]
#[doc = include_str!("../../../docs/chat.md")]
#[doc = include_str!("../../../docs/formats.md")]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/tools.md")]
#[doc = include_str!("../../../docs/vision.md")]
struct Examples;
