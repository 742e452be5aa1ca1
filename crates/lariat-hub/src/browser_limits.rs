//! Refuses, with the numbers, what a browser has no room for.

use lariat_browser::{ADDRESS_SPACE, Estimate, estimate_storage};
use lariat_core::{Error, Memory, Result};

/// Refuses weights that could not be addressed. The load itself counts the cache and buffers too.
pub fn check_address_space(bytes: u64) -> Result<()> {
    let memory = Memory { free: ADDRESS_SPACE, total: ADDRESS_SPACE };
    if bytes < ADDRESS_SPACE { Ok(()) } else { Err(Error::out_of_memory(bytes, memory)) }
}

/// Looks at a file's size before its bytes are fetched.
pub(crate) fn check_download(name: &str, stored: u64, size: Option<u64>) -> Result<()> {
    let Some(size) = size else { return Ok(()) };
    // An import can make safetensors small enough.
    if !name.ends_with(".safetensors") {
        check_address_space(size)?;
    }
    let needed = size.saturating_sub(stored);
    match estimate_storage() {
        Ok(Estimate { usage, quota }) if usage + needed > quota => Err(full_storage(&format!(
            "store the other {} MiB of {name}",
            needed.div_ceil(1 << 20)
        ))),
        _ => Ok(()),
    }
}

/// An import writes its own file, and has only the system's words for a full quota.
pub(crate) fn explain_import(error: Error) -> Error {
    const NO_SPACE: i32 = 51;
    let is_full =
        error.to_string().ends_with(&std::io::Error::from_raw_os_error(NO_SPACE).to_string());
    if is_full { full_storage("store the imported model") } else { error }
}

pub(crate) fn full_storage(action: &str) -> Error {
    let numbers = estimate_storage().map(|Estimate { usage, quota }| {
        format!("; it holds {} MiB, and its reported quota is {} MiB", usage >> 20, quota >> 20)
    });
    let numbers = numbers.unwrap_or_default();
    Error::download(format!(
        "cannot {action}: the browser allows this site no more storage{numbers}"
    ))
}
