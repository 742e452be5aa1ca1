//! The hashes that check downloads and name cache entries.

use ring::digest::{Context, SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};

pub(crate) const SHA1_DIGITS: usize = 40;
pub(crate) const SHA256_DIGITS: usize = 64;
pub(crate) const SHORT_DIGITS: usize = 16;

/// The hash that a file must have, in lower-case hex.
#[derive(Clone, Copy)]
pub(crate) enum Checksum<'a> {
    Sha256(&'a str),
    /// Git's SHA-1 of a header and the contents, which the hub gives for files outside LFS.
    GitBlob {
        id: &'a str,
        size: u64,
    },
}

impl<'a> Checksum<'a> {
    pub fn hex(self) -> &'a str {
        match self {
            Self::Sha256(hash) | Self::GitBlob { id: hash, .. } => hash,
        }
    }

    /// A hasher that is ready for the file's first byte.
    pub fn hasher(self) -> Context {
        match self {
            Self::Sha256(_) => Context::new(&SHA256),
            Self::GitBlob { size, .. } => {
                let mut hasher = Context::new(&SHA1_FOR_LEGACY_USE_ONLY);
                hasher.update(format!("blob {size}\0").as_bytes());
                hasher
            }
        }
    }
}

/// A name for `text` that does not reveal it.
pub(crate) fn short_hash(text: &str) -> String {
    hex::encode(&digest(&SHA256, text.as_bytes()).as_ref()[..SHORT_DIGITS / 2])
}

pub(crate) fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
