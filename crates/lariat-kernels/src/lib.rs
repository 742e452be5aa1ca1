//! CPU kernels for inference: matrix products, attention, and the operations of a vocoder.
//!
//! A function such as [`product`] checks its tensors and returns a [`Job`], or `None` if there is no
//! kernel for them. Any number of threads can then work on the job, and its result does not depend
//! on how many did.
//!
//! The algorithms are safe Rust over the vector interface of `simd`. `unsafe` is in that module, in
//! `tensor` and `job`, and where a task takes its own part of a buffer that threads share.
#![cfg_attr(not(target_arch = "x86_64"), allow(unused, unreachable_code))]
#![allow(clippy::needless_range_loop, reason = "counted loops over registers unroll reliably")]

mod attention;
mod filter_bank;
mod format;
mod job;
mod layout;
mod level;
mod map;
#[cfg(not(target_family = "wasm"))]
mod peak;
mod product;
mod read;
mod simd;
mod tensor;
#[cfg(all(test, any(target_arch = "x86_64", target_feature = "simd128")))]
mod tests;

pub use attention::{Attention, attention};
pub use filter_bank::{Signal, filter_bank};
pub use format::Format;
pub use job::{Job, Workspace};
pub use layout::{concatenate, overlap_add, transpose};
pub use level::{Choice, Level};
pub use map::{Function, map};
#[cfg(not(target_family = "wasm"))]
pub use peak::{Operand, multiply_registers};
pub use product::{Precision, convolution, expert_product, product};
pub use tensor::{Output, Tensor};
