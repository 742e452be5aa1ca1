//! Whisper's tokens: text as byte pairs, then the end, the languages, the tasks and the times.

use std::collections::HashMap;
use std::path::Path;

use lariat_core::{Error, Result, language_name};
use serde::Deserialize;

use crate::checkpoint::{Config, read_json};
use crate::damage::damaged;

pub type Token = usize;
/// A language's token and its name.
pub type Language = (Token, &'static str);

/// The English-only models have one token fewer, though they too name the languages.
const SMALLEST_MULTILINGUAL: usize = 51_865;
/// Merging is quadratic in a word's length, so a longer one is taken in parts.
const LONGEST_WORD_BYTES: usize = 256;

pub struct Vocabulary {
    /// The bytes of each token below `end`.
    pieces: Vec<Vec<u8>>,
    ids: HashMap<Vec<u8>, Token>,
    pub end: Token,
    pub start: Token,
    pub start_of_prompt: Token,
    pub transcribe: Token,
    pub translate: Token,
    pub no_speech: Token,
    /// The token for 0 s. Each one after it is 20 ms later.
    pub first_time: Token,
    /// Empty for an English-only model.
    pub languages: Vec<Language>,
    /// Text that describes sounds instead of quoting speech, such as `[` and `♪`.
    pub suppressed: Vec<Token>,
}

type Spellings = HashMap<String, Token>;

impl Vocabulary {
    pub fn read(folder: &Path, config: &Config) -> Result<Self> {
        let size = config.vocab_size;
        let (text, added) = read_spellings(folder)?;
        let flawed = |flaw: &str| damaged(folder, format!("its tokenizer {flaw}"));
        let special = |name: &str| {
            let token = added.get(name).or(text.get(name)).filter(|&&token| token < size);
            token.copied().ok_or_else(|| flawed(&format!("has no {name}")))
        };
        let (end, no_times) = (special("<|endoftext|>")?, special("<|notimestamps|>")?);
        if end >= no_times || size - no_times <= crate::mel::FRAMES / 2 {
            return Err(flawed("does not end in timestamps"));
        }

        let bytes = byte_alphabet();
        let mut pieces = vec![Vec::new(); end];
        for (spelling, &token) in text.iter().filter(|(_, token)| **token < end) {
            pieces[token] = spelling.chars().filter_map(|c| bytes.get(&c).copied()).collect();
        }
        let ids: HashMap<_, _> = pieces.iter().cloned().zip(0..).collect();
        if !(0..=u8::MAX).all(|byte| ids.contains_key([byte].as_slice())) {
            return Err(flawed("is not byte-level"));
        }

        let language = |(spelling, &token): (&String, &Token)| {
            let name = language_name(spelling.strip_prefix("<|")?.strip_suffix("|>")?)?;
            (size >= SMALLEST_MULTILINGUAL && token < size).then_some((token, name))
        };
        let mut languages: Vec<_> = added.iter().filter_map(language).collect();
        languages.sort_unstable();
        Ok(Self {
            pieces,
            ids,
            end,
            start: special("<|startoftranscript|>")?,
            start_of_prompt: special("<|startofprev|>")?,
            transcribe: special("<|transcribe|>")?,
            translate: special("<|translate|>")?,
            no_speech: special("<|nospeech|>").or_else(|_| special("<|nocaptions|>"))?,
            first_time: no_times + 1,
            languages,
            suppressed: config.suppressed_tokens().iter().copied().filter(|&id| id < end).collect(),
        })
    }

    /// The token and the name of a language that the caller gave. An English-only model has no token.
    pub fn language(&self, given: &str) -> Result<Option<Language>> {
        let name = language_name(given);
        let found = self.languages.iter().find(|(_, known)| Some(*known) == name);
        let reason = match (found, self.languages.is_empty()) {
            (Some(found), _) => return Ok(Some(*found)),
            (None, true) if name == Some("english") => return Ok(None),
            (None, true) => format!("this Whisper model knows only English, not {given:?}"),
            (None, false) => {
                format!("this Whisper model does not know {given:?}; use a code such as en")
            }
        };
        Err(Error::invalid("language", reason))
    }

    /// The bytes of a token, or none unless it is text.
    pub fn piece(&self, token: Token) -> &[u8] {
        self.pieces.get(token).map_or(&[], Vec::as_slice)
    }

    /// The text among `tokens`.
    pub fn decode(&self, tokens: &[Token]) -> String {
        let pieces = tokens.iter().filter_map(|&token| self.pieces.get(token));
        String::from_utf8_lossy(&pieces.flatten().copied().collect::<Vec<_>>()).into_owned()
    }

    /// Text tokens only, whatever `text` spells. Each word gets one space before it.
    pub fn encode(&self, text: &str) -> impl Iterator<Item = Token> {
        let spaced = text.split_whitespace().map(|word| format!(" {word}"));
        spaced.flat_map(|word| parts(&word)).flat_map(|part| self.merge(&part))
    }

    /// Joins neighbours, lowest token first, which is the order in which the pairs were learnt.
    fn merge(&self, bytes: &[u8]) -> Vec<Token> {
        let mut edges: Vec<usize> = (0..=bytes.len()).collect();
        let joined = |edges: &[usize]| self.ids.get(&bytes[edges[0]..edges[edges.len() - 1]]);
        while let Some((_, at)) =
            edges.windows(3).zip(1..).filter_map(|(pair, at)| Some((joined(pair)?, at))).min()
        {
            edges.remove(at);
        }
        edges.windows(2).filter_map(joined).copied().collect()
    }
}

/// Splits a word after its space as GPT-2 does: letters, digits, marks, and endings such as `'ll`.
fn parts(word: &str) -> Vec<Vec<u8>> {
    let class = |c: char| (c.is_alphabetic(), c.is_numeric());
    let (mut parts, mut rest) = (Vec::new(), word);
    while let Some(first) = rest.trim_start().chars().next() {
        let ending =
            ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"].into_iter().find(|e| rest.starts_with(e));
        let run = || rest.find(|c| c != ' ' && class(c) != class(first)).unwrap_or(rest.len());
        let (part, after) = rest.split_at(ending.map_or_else(run, str::len));
        parts.extend(part.as_bytes().chunks(LONGEST_WORD_BYTES).map(<[u8]>::to_vec));
        rest = after;
    }
    parts
}

/// GPT-2 spells a printable byte as itself, and the others as U+0100 onwards.
fn byte_alphabet() -> HashMap<char, u8> {
    let (printable, others): (Vec<u8>, Vec<u8>) =
        (0..=u8::MAX).partition(|byte| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..));
    printable.into_iter().map(|byte| (byte.into(), byte)).chain(('\u{100}'..).zip(others)).collect()
}

/// The text tokens and the added ones, from either of the forms that transformers saves.
fn read_spellings(folder: &Path) -> Result<(Spellings, Spellings)> {
    #[derive(Deserialize)]
    struct Tokenizer {
        model: Model,
        added_tokens: Vec<Added>,
    }
    #[derive(Deserialize)]
    struct Model {
        vocab: Spellings,
    }
    #[derive(Deserialize)]
    struct Added {
        id: Token,
        content: String,
    }
    let (text, added) = (folder.join("vocab.json"), folder.join("added_tokens.json"));
    if text.exists() && added.exists() {
        return Ok((read_json(&text)?, read_json(&added)?));
    }
    let Tokenizer { model, added_tokens } = read_json(&folder.join("tokenizer.json"))?;
    Ok((model.vocab, added_tokens.into_iter().map(|added| (added.content, added.id)).collect()))
}
