//! The llama.cpp backend.

mod ffi;

pub use ffi::quantize;
