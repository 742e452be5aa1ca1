//! Any bytes are checked as a bundle without a panic, a hang or much memory.
#![no_main]

use std::io::Cursor;

use lariat_litert::Bundle;

const SOUND: &[u8] = include_bytes!("../../crates/lariat-fixtures/litert/tiny-scripted.litertlm");
/// Where its header, metadata and tokenizer start.
const PARTS: [usize; 3] = [0, 0x4000, 0xC000];

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    // Random bytes never get past the layout, so they are also mixed into each part of a real file.
    let mixed = PARTS.map(|start| {
        let mut bytes = SOUND.to_vec();
        bytes[start..].iter_mut().zip(data).for_each(|(byte, change)| *byte ^= change);
        bytes
    });
    for bytes in mixed.iter().map(Vec::as_slice).chain([data]) {
        if let Ok(bundle) = Bundle::read(Cursor::new(bytes)) {
            assert!(bundle.describe().contains_key("litertlm.sections"));
        }
    }
});
