//! Reads and checks a bundle in Rust. LiteRT-LM crashes on one whose header is damaged.

mod flatbuffer;
mod header;
mod metadata;
mod vocabulary;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use header::{Header, Section, kind};
use lariat_core::{Error, Result};
pub(crate) use metadata::{Metadata, StartToken};
use serde_json::{Value, json};
pub(crate) use vocabulary::Vocabulary;

/// The most that is read of a `tokenizer.json`. Gemma's is 33 MB.
const MAX_JSON_BYTES: u64 = 128 << 20;
/// The same for the metadata or a SentencePiece model. Gemma's is 5 MB.
const MAX_PROTOBUF_BYTES: u64 = 32 << 20;

/// The error says what is wrong, in words that follow the file's name.
type Checked<T> = std::result::Result<T, String>;

/// A `.litertlm` file whose header, layout, metadata and tokenizer are sound.
pub struct Bundle {
    /// The size of the file.
    pub bytes: u64,
    header: Header,
    pub(crate) metadata: Metadata,
    pub(crate) vocabulary: Vocabulary,
}

impl Bundle {
    /// Checks the file at `path`, without reading its weights.
    pub fn open(path: &Path) -> Result<Self> {
        let checked = File::open(path).map_err(unreadable).and_then(Self::read);
        checked.map_err(|fault| Error::model(format!("{} {fault}", path.display())))
    }

    /// Checks a bundle from any source. The error is a phrase such as "has a damaged header".
    pub fn read(mut file: impl Read + Seek) -> Checked<Self> {
        let bytes = file.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let header = Header::read(&mut file, bytes)?;
        let of_kind = |kind| header.sections.iter().filter(move |section| section.kind == kind);
        let damaged = |section: &Section| format!("has a damaged {} section", section.kind_name());

        for model in of_kind(kind::TFLITE_MODEL) {
            let Range { start, end } = model.range;
            if read_range(&mut file, start..end.min(start + 8))?.get(4..) != Some(b"TFL3") {
                return Err(damaged(model));
            }
        }
        of_kind(kind::TFLITE_MODEL).next().ok_or("holds no model")?;

        let mut contents = |section: &Section, most: u64| {
            let (size, kind) = (section.range.end - section.range.start, section.kind_name());
            if size > most {
                return Err(format!(
                    "has a {kind} section of {size} bytes, above the limit of {most}"
                ));
            }
            read_range(&mut file, section.range.clone())
        };
        let section = of_kind(kind::LLM_METADATA)
            .next()
            .ok_or("has no LLM metadata, so it is not a model that generates text")?;
        let metadata = Metadata::parse(&contents(section, MAX_PROTOBUF_BYTES)?)
            .ok_or_else(|| damaged(section))?;

        let section = (of_kind(kind::SENTENCEPIECE).chain(of_kind(kind::HF_TOKENIZER)).next())
            .ok_or("has no tokenizer")?;
        let vocabulary = match section.kind {
            kind::SENTENCEPIECE => {
                Vocabulary::from_sentencepiece(&contents(section, MAX_PROTOBUF_BYTES)?)
            }
            _ => Vocabulary::from_hugging_face(&contents(section, MAX_JSON_BYTES)?),
        };
        let vocabulary = vocabulary.ok_or_else(|| damaged(section))?;
        Ok(Self { bytes, header, metadata, vocabulary })
    }

    /// The header's own entries, and under `litertlm.` what else the bundle says of itself.
    pub fn describe(&self) -> BTreeMap<String, Value> {
        let metadata = &self.metadata;
        let sections = self.header.sections.iter().map(|section| {
            let bytes = section.range.end - section.range.start;
            json!({ "kind": section.kind_name(), "bytes": bytes, "entries": section.entries })
        });
        let facts = [
            ("version", json!(self.header.version)),
            ("architecture", json!(metadata.architecture())),
            ("context_length", json!(metadata.context)),
            ("vocabulary", json!(self.vocabulary.size)),
            ("chat", json!(metadata.can_chat)),
            ("chat_template", json!(metadata.template)),
            ("reasoning", json!(metadata.thought_opener.is_some())),
            ("tools", json!(metadata.tool_family.is_some())),
            ("sections", sections.collect()),
        ];
        let known = facts.into_iter().filter(|(_, value)| !value.is_null());
        let facts = known.map(|(key, value)| (format!("litertlm.{key}"), value));
        self.header.entries.clone().into_iter().chain(facts).collect()
    }
}

/// The caller has checked that `range` is small and inside the file.
fn read_range(file: &mut (impl Read + Seek), range: Range<u64>) -> Checked<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.seek(SeekFrom::Start(range.start))
        .and_then(|_| file.read_exact(&mut bytes))
        .map_err(unreadable)?;
    Ok(bytes)
}

fn unreadable(error: std::io::Error) -> String {
    format!("cannot be read: {error}")
}
