//! A bundle's table of contents, checked against the file.
//!
//! ```text
//! "LITERTLM", major, minor, patch, 0 (u32 each), the header's end (u64), a FlatBuffer
//! then the sections, each padded with zeros up to the next multiple of 16 KiB
//! ```

use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::ops::Range;

use serde_json::Value;

use super::flatbuffer::Table;
use super::{Checked, read_range};

const MAGIC: &[u8] = b"LITERTLM";
const PREAMBLE_BYTES: u64 = 32;
/// Sections are aligned to this, and the runtime reads no more of a header.
const BLOCK: u64 = 16 << 10;
/// Tables may point to the same data many times, so a small header can expand to a huge one.
const MAX_ENTRY_BYTES: usize = 1 << 20;

pub mod kind {
    pub const TFLITE_MODEL: u8 = 3;
    pub const SENTENCEPIECE: u8 = 4;
    pub const LLM_METADATA: u8 = 5;
    pub const HF_TOKENIZER: u8 = 6;
}

const KIND_NAMES: [&str; 11] = [
    "binary data",
    "deprecated",
    "TFLite model",
    "SentencePiece tokenizer",
    "LLM metadata",
    "Hugging Face tokenizer",
    "TFLite weights",
    "embedding metadata",
    "executor metadata",
    "TTS metadata",
    "ASR metadata",
];

pub type Entries = BTreeMap<String, Value>;

pub struct Header {
    pub version: String,
    pub entries: Entries,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub kind: u8,
    pub range: Range<u64>,
    pub entries: Entries,
}

impl Section {
    pub fn kind_name(&self) -> &'static str {
        KIND_NAMES.get(usize::from(self.kind).wrapping_sub(1)).copied().unwrap_or("unknown")
    }
}

impl Header {
    pub fn read(file: &mut (impl Read + Seek), size: u64) -> Checked<Self> {
        let preamble = read_range(file, 0..PREAMBLE_BYTES.min(size))?;
        if !MAGIC.starts_with(&preamble[..preamble.len().min(MAGIC.len())]) {
            return Err("is not a LiteRT-LM bundle".into());
        }
        fits(PREAMBLE_BYTES, size)?;
        let word = |index: usize| u32::from_le_bytes(preamble.as_chunks().0[index]);
        let version = format!("{}.{}.{}", word(2), word(3), word(4));
        if word(2) != 1 {
            return Err(format!("has format version {version}, and only 1.x can be read"));
        }
        let end = u64::from_le_bytes(preamble.as_chunks().0[3]);
        let damaged = || "has a damaged header".to_owned();
        if !(PREAMBLE_BYTES..=BLOCK).contains(&end) {
            return Err(damaged());
        }
        fits(end, size)?;
        let header = parse(&read_range(file, PREAMBLE_BYTES..end)?, version).ok_or_else(damaged)?;
        header.check_layout(file, end, size)?;
        Ok(header)
    }

    fn check_layout(&self, file: &mut (impl Read + Seek), start: u64, size: u64) -> Checked<()> {
        let mut sections: Vec<&Section> = self.sections.iter().collect();
        sections.sort_by_key(|section| section.range.start);
        let mut padding = Vec::new();
        let mut covered = start;
        for section in sections {
            let Range { start, end } = section.range;
            if section.kind == 0 || start < covered || start >= end || !start.is_multiple_of(BLOCK)
            {
                return Err(format!(
                    "has a damaged header: its {} section cannot be at bytes {start} to {end}",
                    section.kind_name()
                ));
            }
            padding.push(covered..start);
            covered = end;
        }
        fits(covered, size)?;
        padding.push(covered..size);

        // Data in the padding means that a section's end moved, or that a section was lost.
        for gap in padding {
            let bytes = read_range(file, gap.start..gap.end.min(gap.start + 2 * BLOCK))?;
            if let Some(at) = bytes.iter().position(|&byte| byte != 0) {
                let at = gap.start + at as u64;
                return Err(format!("is damaged: no section covers the data at byte {at}"));
            }
        }
        Ok(())
    }
}

fn fits(needed: u64, size: u64) -> Checked<()> {
    if needed > size {
        return Err(format!(
            "is cut short, as by an unfinished download: it has {size} bytes and needs {needed}"
        ));
    }
    Ok(())
}

fn parse(buffer: &[u8], version: String) -> Option<Header> {
    let (root, mut budget) = (Table::root(buffer)?, MAX_ENTRY_BYTES);
    let entries =
        if root.has(0) { read_entries(root.table(0)?, &mut budget)? } else { Entries::new() };
    let sections = root.table(1)?.tables(0)?.into_iter().map(|table| {
        Some(Section {
            entries: if table.has(0) { read_entries(table, &mut budget)? } else { Entries::new() },
            range: u64::from_le_bytes(table.scalar(1)?)..u64::from_le_bytes(table.scalar(2)?),
            kind: u8::from_le_bytes(table.scalar(3)?),
        })
    });
    Some(Header { version, entries, sections: sections.collect::<Option<_>>()? })
}

fn read_entries(owner: Table, budget: &mut usize) -> Option<Entries> {
    let entries = owner.tables(0)?.into_iter().map(|pair| {
        let (key, value) = (pair.string(0)?, read_value(pair.scalar(1)?, pair.table(2)?)?);
        *budget = budget.checked_sub(32 + key.len() + value.as_str().map_or(0, str::len))?;
        // The runtime takes the text of these without looking at their type.
        let must_be_text = ["model_type", "backend_constraint", "prefer_activation_type"];
        let is_sound = value.is_string() || !must_be_text.contains(&&*key.to_lowercase());
        is_sound.then(|| (key.to_owned(), value))
    });
    entries.collect()
}

fn read_value([kind]: [u8; 1], table: Table) -> Option<Value> {
    Some(match kind {
        1 => u8::from_le_bytes(table.scalar(0)?).into(),
        2 => i8::from_le_bytes(table.scalar(0)?).into(),
        3 => u16::from_le_bytes(table.scalar(0)?).into(),
        4 => i16::from_le_bytes(table.scalar(0)?).into(),
        5 => u32::from_le_bytes(table.scalar(0)?).into(),
        6 => i32::from_le_bytes(table.scalar(0)?).into(),
        7 => f32::from_le_bytes(table.scalar(0)?).into(),
        8 => (table.scalar(0)? != [0]).into(),
        9 => table.string(0)?.into(),
        10 => u64::from_le_bytes(table.scalar(0)?).into(),
        11 => i64::from_le_bytes(table.scalar(0)?).into(),
        12 => f64::from_le_bytes(table.scalar(0)?).into(),
        _ => return None,
    })
}
