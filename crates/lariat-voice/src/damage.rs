//! The error of a file that cannot be what it claims.

use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use lariat_core::{Error, Result};

pub fn damaged(cause: impl Display) -> Error {
    Error::model(format!("the ONNX file is damaged, or is of a kind that rten cannot run: {cause}"))
}

/// rten panics on some graphs that make no sense, and that must not end the worker.
pub fn guarded<T, E: Display>(call: impl FnOnce() -> Result<T, E>) -> Result<T> {
    let outcome = catch_unwind(AssertUnwindSafe(call));
    outcome
        .map_err(|_| damaged("an operator was given values that it cannot take"))?
        .map_err(damaged)
}
