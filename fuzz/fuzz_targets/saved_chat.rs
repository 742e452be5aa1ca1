//! Any bytes are read as a saved chat, and checked as a conversation, without a panic.
#![no_main]

#[allow(dead_code)]
#[path = "../../crates/lariat/src/session/file.rs"]
mod file;
#[path = "../../crates/lariat/src/session/stored.rs"]
mod stored;

use lariat_core::{Chat, Job, TextOptions};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // The checksum would stop every change to the history, so it is also put right.
    let history = data.get(24..).unwrap_or_default();
    let (length, sum) = (history.len() as u64, crc32fast::hash(history));
    let summed = [b"LARIATCH\x01\0\0\0", &length.to_le_bytes()[..], &sum.to_le_bytes(), history];
    for bytes in [data, &summed.concat()] {
        lariat_fuzz::with_file(bytes, 0, |path| {
            let Ok((chat, _)) = stored::StoredChat::read(path) else { return };
            let messages = chat.messages.into_iter().map(Into::into).collect();
            let _ = Job::from(Chat { messages, options: TextOptions::new() }).validate();
        });
    }
});
