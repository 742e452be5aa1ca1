//! The checks of a bundle, which need no runtime.

use std::io::Cursor;

use lariat_fixtures::bundles::{HEADER, SCRIPTED};
use lariat_litert::Bundle;

fn fault(edit: impl FnOnce(&mut Vec<u8>)) -> Option<String> {
    let mut bytes = std::fs::read(SCRIPTED).unwrap();
    edit(&mut bytes);
    Bundle::read(Cursor::new(bytes)).err()
}

#[test]
fn a_cut_is_named_wherever_it_falls() {
    assert_eq!(fault(|_| {}), None);
    for length in [0, 7, 31, 32, HEADER.end - 1, HEADER.end, 16_384, 65_544, 361_023] {
        assert!(fault(|bytes| bytes.truncate(length)).unwrap().starts_with("is cut short"));
    }
}

#[test]
fn each_kind_of_damage_is_named() {
    let cases = [
        (0, b'X', "not a LiteRT-LM bundle"),
        (8, 2, "format version 2.7.0"),
        (31, 1, "damaged header"),
        (0x20, 0xFF, "damaged header"),
        // The number of sections, then the model's end, start and type of `model_type`.
        (0x44, 3, "no section covers"),
        (0x62, 4, "no section covers"),
        (0x68, 1, "cannot be at bytes"),
        (0x8B, 5, "damaged header"),
        (0x4000, 0xFF, "damaged LLM metadata"),
        (0xC006, 1, "damaged Hugging Face tokenizer"),
        (0xC100, 0, "damaged Hugging Face tokenizer"),
        (0x10004, b'X', "damaged TFLite model"),
    ];
    for (at, byte, expected) in cases {
        let fault = fault(|bytes| bytes[at] = byte).unwrap_or_default();
        assert!(fault.contains(expected), "at {at:#x}: {fault}");
    }
}
