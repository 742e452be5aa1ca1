//! What Lariat must know of a bundle's tokenizer, and the runtime does not tell.

use std::collections::HashMap;
use std::io::Read;

use prost::Message;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::MAX_JSON_BYTES;

#[derive(Default)]
pub struct Vocabulary {
    pub size: usize,
    /// The spellings that the tokenizer reads as control tokens.
    pub controls: Vec<String>,
    /// Tokens that hold a raw line break or the like, which JSON forbids in a string.
    pub unprintable: Vec<i32>,
    /// Tokens that end inside a character from U+F000 to U+FFFF. The runtime shows that as U+FFFD,
    /// streams the first byte that the two share, and aborts on the broken text.
    pub fatal: Vec<i32>,
}

#[derive(Deserialize)]
struct TokenizerFile {
    #[serde(default)]
    added_tokens: Vec<AddedToken>,
    #[serde(default)]
    decoder: Value,
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u32,
    content: String,
    #[serde(default)]
    special: bool,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: Pieces,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Pieces {
    Numbered(HashMap<String, u32>),
    Scored(Vec<(String, IgnoredAny)>),
}

#[derive(Message)]
struct SentencePieceModel {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<SentencePiece>,
}

#[derive(Message)]
struct SentencePiece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(int32, tag = "3")]
    kind: i32,
}

impl Vocabulary {
    /// `section` is the size of a `tokenizer.json`, then the file in zlib form.
    pub fn from_hugging_face(section: &[u8]) -> Option<Self> {
        let (size, compressed) = section.split_first_chunk()?;
        let size = Some(u64::from_le_bytes(*size)).filter(|&size| size <= MAX_JSON_BYTES)?;
        let mut json = Vec::new();
        flate2::read::ZlibDecoder::new(compressed).take(size + 1).read_to_end(&mut json).ok()?;
        let file: TokenizerFile =
            serde_json::from_slice(&json).ok().filter(|_| json.len() as u64 == size)?;

        let pieces: Vec<(String, u32)> = match file.model.vocab {
            Pieces::Numbered(pieces) => pieces.into_iter().collect(),
            Pieces::Scored(pieces) => pieces.into_iter().map(|(text, _)| text).zip(0..).collect(),
        };
        let added = file.added_tokens.iter().map(|token| token.id);
        let last = i32::try_from(pieces.iter().map(|(_, id)| *id).chain(added).max()?).ok()?;
        let is_byte_level = file.decoder.to_string().contains("\"ByteLevel\"");
        let controls = (file.added_tokens.into_iter())
            .filter(|token| token.special || looks_like_markup(&token.content));
        let ids_where = |holds: fn(&str, bool) -> bool| {
            let found = pieces.iter().filter(|(text, _)| holds(text, is_byte_level));
            found.map(|&(_, id)| id as i32).collect()
        };
        Some(Self {
            size: last as usize + 1,
            controls: controls.map(|token| token.content).collect(),
            unprintable: ids_where(is_unprintable),
            fatal: ids_where(is_fatal),
        })
    }

    pub fn from_sentencepiece(section: &[u8]) -> Option<Self> {
        const CONTROL: i32 = 3;
        const USER_DEFINED: i32 = 4;
        let mut found = Self::default();
        for (piece, id) in SentencePieceModel::decode(section).ok()?.pieces.iter().zip(0..) {
            let (text, kind) = (piece.text.as_str(), piece.kind);
            if kind == CONTROL || (kind == USER_DEFINED && looks_like_markup(text)) {
                found.controls.push(text.into());
            }
            found.unprintable.extend(is_unprintable(text, false).then_some(id));
            found.fatal.extend(is_fatal(text, false).then_some(id));
            found.size += 1;
        }
        Some(found).filter(|found| found.size > 0)
    }
}

/// Other added tokens are ordinary words or runs of spaces.
fn looks_like_markup(text: &str) -> bool {
    text.starts_with(['<', '['])
}

fn is_unprintable(piece: &str, is_byte_level: bool) -> bool {
    if is_byte_level {
        // Such a vocabulary spells the bytes below 32 with these letters.
        return piece.contains(|letter| ('\u{100}'..'\u{120}').contains(&letter));
    }
    piece.len() == "<0x0A>".len() && (piece.starts_with("<0x0") || piece.starts_with("<0x1"))
}

fn is_fatal(piece: &str, is_byte_level: bool) -> bool {
    // Each of those characters is the byte EF and two more.
    if is_byte_level {
        piece.chars().rev().take(2).any(|byte| byte == '\u{EF}')
    } else {
        piece == "<0xEF>"
    }
}

#[test]
fn a_sentencepiece_model_gives_its_controls_and_troublesome_bytes() {
    let pieces = [("<eos>", 3), ("<turn>", 4), ("  ", 4), ("<0x0A>", 6), ("<0xEF>", 6), ("<b", 1)];
    let pieces = pieces.map(|(text, kind)| {
        let length = text.len() as u8;
        [&[0x0A, length + 4, 0x0A, length], text.as_bytes(), &[0x18, kind]].concat()
    });
    let found = Vocabulary::from_sentencepiece(&pieces.concat());
    let Vocabulary { size, controls, unprintable, fatal } = found.unwrap();
    assert_eq!(fatal, [4]);
    assert_eq!((size, controls, unprintable), (6, vec!["<eos>".into(), "<turn>".into()], vec![3]));
}
