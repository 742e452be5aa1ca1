//! The format of a saved chat.
//!
//! `LARIATCH`, a 4-byte version, the history's 8-byte length and 4-byte CRC-32, and the history as
//! MessagePack. Numbers are little-endian. The rest, if any, is the backend's KV cache.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use lariat_core::{Error, Result};

use super::stored::StoredChat;

const MAGIC: &[u8; 8] = b"LARIATCH";
const VERSION: u32 = 1;
const HEADER_BYTES: u64 = 24;

impl StoredChat {
    /// Returns the bytes written.
    pub fn write(&self, mut to: impl Write) -> io::Result<u64> {
        let history = rmp_serde::to_vec_named(self).map_err(io::Error::other)?;
        let length = history.len() as u64;
        to.write_all(
            &[
                &MAGIC[..],
                &VERSION.to_le_bytes(),
                &length.to_le_bytes(),
                &crc32fast::hash(&history).to_le_bytes(),
            ]
            .concat(),
        )?;
        to.write_all(&history).map(|()| HEADER_BYTES + length)
    }

    /// The chat, and where its cache starts if it has one.
    pub fn read(path: &Path) -> Result<(Self, Option<u64>)> {
        let refuse = |reason: &dyn std::fmt::Display| {
            Error::invalid("path", format!("{} {reason}", path.display()))
        };
        let unreadable = |error| refuse(&format!("cannot be read: {error}"));
        let (mut file, damaged) =
            (File::open(path).map_err(unreadable)?, || refuse(&"is damaged or cut short"));
        let mut next = |bytes: u64| {
            let mut taken = Vec::new();
            (&mut file).take(bytes).read_to_end(&mut taken).map(|_| taken).map_err(unreadable)
        };
        if next(8)? != MAGIC {
            return Err(refuse(&"is not a saved chat"));
        }
        let version = u32::from_le_bytes(next(4)?.try_into().map_err(|_| damaged())?);
        if version != VERSION {
            return Err(Error::unsupported(
                format!("version {version} of saved chats"),
                "a newer Lariat wrote this file",
            ));
        }
        let length = u64::from_le_bytes(next(8)?.try_into().map_err(|_| damaged())?);
        let (sum, history) = (next(4)?, next(length)?);
        if sum != crc32fast::hash(&history).to_le_bytes() {
            return Err(damaged());
        }
        let chat = rmp_serde::from_slice(&history).map_err(|_| damaged())?;
        Ok((chat, (!next(1)?.is_empty()).then_some(HEADER_BYTES + history.len() as u64)))
    }
}
