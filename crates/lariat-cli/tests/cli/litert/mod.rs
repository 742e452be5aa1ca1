//! Bundles on the real LiteRT-LM, which `lariat runtime install litert` must have installed.

mod cache;
mod commands;
mod workers;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::*;

fn library() -> PathBuf {
    let found = lariat::SystemInfo::detect().unwrap().litert_lm_library;
    found.expect("run `lariat runtime install litert`, as scripts/test does")
}

/// A `run` of `hi` that has the installed runtime, and keeps its files in `home`.
fn say_hi(model: impl AsRef<Path>, home: &Path) -> Command {
    let mut command = with_model(&["run", "hi", "--temperature", "0"], model.as_ref());
    command.env("LARIAT_HOME", home).env("LARIAT_LITERT_LIB", library());
    command
}
