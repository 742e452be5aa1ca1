//! Images as plain data.

use std::fmt;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::{Error, Result};

/// Where an image comes from. A string or a path converts into a file. The format is told from the content.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub enum ImageSource {
    /// An image file.
    File(PathBuf),
    /// The content of an image file.
    Bytes(
        #[serde(with = "serde_bytes")]
        #[schemars(with = "Vec<u8>")]
        Vec<u8>,
    ),
}

impl ImageSource {
    /// The most bytes in an image file.
    pub const MAX_BYTES: usize = 128 << 20;

    /// Makes the checks that need no decoding and no I/O.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<()> {
        match self {
            Self::File(path) if path.as_os_str().is_empty() => {
                Err(Error::invalid("image", "the path is empty"))
            }
            Self::File(_) => Ok(()),
            Self::Bytes(bytes) if bytes.is_empty() => Err(Error::invalid("image", "it is empty")),
            Self::Bytes(bytes) => at_most("image", bytes.len(), Self::MAX_BYTES, "bytes"),
        }
    }
}

impl fmt::Debug for ImageSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "File({path:?})"),
            Self::Bytes(bytes) => write!(f, "Bytes({} bytes)", bytes.len()),
        }
    }
}
