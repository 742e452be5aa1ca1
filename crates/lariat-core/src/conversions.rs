//! What converts into a source, so that every method takes the same spellings.

use std::path::{Path, PathBuf};

use crate::{Adapter, AudioSource, ImageSource, ModelConfig, Pcm};

macro_rules! from {
    ($target:ty: $($source:ty),+ => $convert:expr) => {$(
        impl From<$source> for $target {
            fn from(source: $source) -> Self {
                $convert(source.into())
            }
        }
    )+};
}

/// A source that may be a URL, and so is text.
macro_rules! from_name {
    ($target:ty) => {
        from!($target: &str, &String, String => |name: String| Self::new(name));
        from!($target: &Path, &PathBuf, PathBuf => |path: PathBuf| Self::new(path.to_string_lossy()));
    };
}

/// A source that is a file, or the content of one.
macro_rules! from_file {
    ($target:ty) => {
        from!($target: &str, &String, String, &Path, &PathBuf, PathBuf => Self::File);
        from!($target: &[u8], Vec<u8> => Self::Bytes);
    };
}

from_name!(ModelConfig);
from_name!(Adapter);
from_file!(AudioSource);
from_file!(ImageSource);
from!(AudioSource: Pcm => Self::Pcm);
