//! The registry of backends.

use lariat_core::{Error, Provider, Result};

/// A new backend needs one entry here.
pub static ALL: &[&dyn Provider] = &[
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

/// It fails only in a worker executable that was built with fewer features than its parent.
pub fn named(name: &str) -> Result<&'static dyn Provider> {
    find(|provider| provider.name() == name)
        .ok_or_else(|| Error::unsupported(name, "this build leaves out its cargo feature"))
}
