//! The tiny LiteRT-LM bundles, which `litert/README.md` describes, and altered copies of them.

use std::ops::Range;

use crate::ModelFile;

/// Gives fixed answers to `hi`, `tool`, `badtool`, `think` and `utf`.
pub const SCRIPTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/litert/tiny-scripted.litertlm");
/// Writes noise.
pub const RANDOM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/litert/tiny-random-llama.litertlm");

/// Where both bundles have their header, after the magic bytes.
pub const HEADER: Range<usize> = 8..0x250;
const METADATA_START: usize = 0x4000;
/// Where the header says at which byte the metadata ends.
const METADATA_END_FIELD: Range<usize> = 0x128..0x130;

/// A copy of a bundle with more fields of the `LlmMetadata` protobuf, which replace its own.
pub fn with_metadata(bundle: &str, fields: &[u8]) -> ModelFile {
    let mut bytes = std::fs::read(bundle).unwrap();
    let start = u64::from_le_bytes(bytes[METADATA_END_FIELD].try_into().unwrap()) as usize;
    let end = start + fields.len();
    assert!(METADATA_START < start && end < 2 * METADATA_START);
    bytes[start..end].copy_from_slice(fields);
    bytes[METADATA_END_FIELD].copy_from_slice(&(end as u64).to_le_bytes());
    ModelFile::new(&bytes)
}

/// The scripted bundle, cut short or with up to eight bytes of `region` changed. `random` gives
/// a number below its argument.
pub fn damaged(region: Option<Range<usize>>, mut random: impl FnMut(usize) -> usize) -> ModelFile {
    let mut bytes = std::fs::read(SCRIPTED).unwrap();
    match region {
        // Most of the file is weights, so the length is halved at random to reach the rest.
        None => bytes.truncate(random(bytes.len()) >> random(12)),
        Some(region) => {
            for _ in 0..=random(8) >> random(4) {
                bytes[region.start + random(region.len())] ^= 1 + random(255) as u8;
            }
        }
    }
    ModelFile::new(&bytes)
}
