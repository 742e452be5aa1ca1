//! Lariat's plain data and its backend trait. There is no FFI, I/O or threading here.

mod cancel;
mod error;
mod progress;
mod quantization;

pub use cancel::CancelToken;
pub use error::{Error, ErrorKind, Result};
pub use progress::{Monitor, Progress, Stage};
pub use quantization::Quantization;
