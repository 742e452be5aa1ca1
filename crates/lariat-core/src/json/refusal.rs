//! How each front end words what is wrong with a request.

use std::fmt::Display;

use crate::Error;

/// An error that names the field at fault.
pub trait Refusal: Sized {
    /// The value is wrong.
    fn invalid(field: &str, reason: impl Display) -> Self;

    /// The value makes sense, but cannot be honoured.
    fn unsupported(field: &str, reason: impl Display) -> Self;

    /// Nothing reads a field of this name.
    fn unknown(field: &str) -> Self {
        Self::invalid(field, "there is no such field here")
    }

    /// Told of each field that was given, accepted, and has no effect.
    fn note_ignored(_field: &str) {}

    /// The value has the wrong type. `within` leads to the place inside it, such as `[2].role`.
    fn mistyped(field: &str, within: &str, reason: impl Display) -> Self {
        Self::invalid(&format!("{field}{within}"), reason)
    }
}

impl Refusal for Error {
    fn invalid(field: &str, reason: impl Display) -> Self {
        Error::invalid(field, reason)
    }

    fn unsupported(field: &str, reason: impl Display) -> Self {
        Error::unsupported(field, reason)
    }
}
