//! Owning wrappers of llama.cpp's objects. All of this crate's `unsafe` is here.
#![allow(unsafe_code)]

pub mod quantize;
