//! Runs `.litertlm` bundles on Google's LiteRT-LM, which is loaded at run time.

mod backend;
mod bundle;
mod cache;
mod error_text;
mod ffi;
mod home;
mod install;
mod load;
mod provider;
mod text;
mod tokenizer;

pub use bundle::Bundle;
pub use home::{Home, RUNTIME_VERSION};
pub use provider::LiteRtLm;
