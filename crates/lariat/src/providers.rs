//! The registry of backends.

use lariat_core::{Error, Provider, Result};

#[cfg(target_os = "emscripten")]
use crate::own_module::InOwnModule;

pub type Providers = &'static [&'static dyn Provider];

#[cfg(target_os = "emscripten")]
pub static ALL: Providers = &[
    &lariat_llama::LlamaCpp,
    &InOwnModule(lariat_whisper::Whisper),
    &InOwnModule(lariat_voice::Rten),
];

/// A new backend needs one entry here.
#[cfg(not(target_os = "emscripten"))]
pub static ALL: Providers = &[
    #[cfg(feature = "llama")]
    &lariat_llama::LlamaCpp,
    #[cfg(feature = "litert")]
    &lariat_litert::LiteRtLm,
    #[cfg(feature = "whisper")]
    &lariat_whisper::Whisper,
    #[cfg(feature = "voice")]
    &lariat_voice::Rten,
    #[cfg(all(test, unix))]
    &crate::tests::scripted::Scripted,
    #[cfg(all(test, unix))]
    &crate::tests::toy::Toy,
];

pub fn find(is_wanted: impl Fn(&dyn Provider) -> bool) -> Option<&'static dyn Provider> {
    ALL.iter().copied().find(|provider| is_wanted(*provider))
}

pub fn named(name: &str) -> Result<&'static dyn Provider> {
    named_among(ALL, name)
}

/// It fails only in a worker executable that was built with fewer features than its parent.
pub fn named_among(providers: Providers, name: &str) -> Result<&'static dyn Provider> {
    (providers.iter().copied().find(|provider| provider.name() == name))
        .ok_or_else(|| Error::unsupported(name, "this build leaves out its cargo feature"))
}
