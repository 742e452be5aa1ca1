//! The error for a damaged file of a checkpoint.

use std::fmt::Display;
use std::path::Path;

use lariat_core::Error;

pub fn damaged(file: &Path, cause: impl Display) -> Error {
    Error::model(format!("{}: {cause}", file.display()))
}
