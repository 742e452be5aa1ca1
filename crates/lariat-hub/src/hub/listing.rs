//! The files of one commit, in the format of `huggingface_hub`'s `trees/<commit>.json`.
//!
//! Only a listing can tell a whole snapshot from one that was fetched in part.

use std::collections::BTreeMap;
use std::path::Path;

use lariat_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::digest::{Checksum, SHA1_DIGITS, SHA256_DIGITS, is_hex};
use crate::disk;
use crate::select::Names;
use crate::source::is_safe_path;

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Listing {
    format_version: u32,
    files: BTreeMap<String, ListedFile>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ListedFile {
    pub size: u64,
    pub blob_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lfs_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lfs_size: Option<u64>,
    /// Unused here. `huggingface_hub` needs it to download by its faster protocol.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub xet_hash: Option<String>,
}

impl ListedFile {
    /// Its hex form also names the file's blob.
    pub fn checksum(&self) -> Checksum<'_> {
        match &self.lfs_sha256 {
            Some(hash) => Checksum::Sha256(hash),
            None => Checksum::GitBlob { id: &self.blob_id, size: self.size },
        }
    }
}

impl Listing {
    /// Names and hashes become paths, so one that could leave the cache refuses the whole listing.
    pub fn new(files: BTreeMap<String, ListedFile>, repo: &str) -> Result<Self> {
        for (name, file) in &files {
            let checksum = file.checksum().hex();
            let digits = if file.lfs_sha256.is_some() { SHA256_DIGITS } else { SHA1_DIGITS };
            let fault = if !is_safe_path(name) {
                format!("lists the unsafe file name {name:?}, and was refused")
            } else if checksum.starts_with('*') {
                // The hub masks hashes for those who may see a repository but not download it.
                "is gated; accept its terms on the hub, and set HF_TOKEN to that account's token"
                    .to_owned()
            } else if !is_hex(checksum, digits) {
                format!("lists an invalid hash for {name:?}")
            } else {
                continue;
            };
            return Err(Error::download(format!("hf://{repo} {fault}")));
        }
        Ok(Self { format_version: FORMAT_VERSION, files })
    }

    pub fn read(path: &Path, repo: &str) -> Option<Self> {
        let stored: Self = disk::read_json(path)?;
        Self::new(stored.files, repo).ok().filter(|_| stored.format_version == FORMAT_VERSION)
    }

    pub fn names(&self) -> Names<'_> {
        self.files.keys().map(String::as_str).collect()
    }

    pub fn file(&self, name: &str) -> Option<&ListedFile> {
        self.files.get(name)
    }
}
