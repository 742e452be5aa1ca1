//! The parts of `tokenizer.json` that decide how text is split.

use std::collections::BTreeMap;
use std::fmt;

use lariat_core::{Error, Result};
use serde::Deserialize;
use serde::de::{self, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use crate::folder::Folder;
use crate::settings::Settings;

pub const NAME: &str = "tokenizer.json";

#[derive(Deserialize)]
pub struct TokenizerFile {
    #[serde(default)]
    pub added_tokens: Vec<AddedToken>,
    #[serde(default)]
    pub normalizer: Value,
    #[serde(default)]
    pub pre_tokenizer: Value,
    #[serde(default)]
    pub post_processor: Value,
    pub model: Model,
}

/// A token that is cut out of the text before the rest is split.
#[derive(Deserialize)]
pub struct AddedToken {
    /// `tokenizer_config.json` has this as the entry's key.
    #[serde(default)]
    pub id: u32,
    pub content: String,
    #[serde(default)]
    pub special: bool,
    #[serde(default)]
    pub normalized: bool,
    #[serde(default)]
    pub single_word: bool,
    #[serde(default)]
    pub lstrip: bool,
    #[serde(default)]
    pub rstrip: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    /// Old files leave this out.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub vocab: Entries,
    pub merges: Vec<Merge>,
    pub dropout: Option<f32>,
    pub unk_token: Option<String>,
    pub unk_id: Option<u32>,
    pub continuing_subword_prefix: Option<String>,
    pub end_of_word_suffix: Option<String>,
    pub max_input_chars_per_word: Option<u32>,
    pub byte_fallback: bool,
    pub ignore_merges: bool,
}

impl TokenizerFile {
    pub fn read(folder: Folder) -> Result<Self> {
        let others = ["tokenizer.model", "sentencepiece.bpe.model", "tekken.json", "vocab.json"];
        match others.into_iter().find(|other| !folder.has(NAME) && folder.has(other)) {
            Some(other) => Err(Error::unsupported(
                format!("importing a tokenizer from {other} alone"),
                format!("save it with Transformers, which writes {NAME}"),
            )),
            None => folder.json(NAME),
        }
    }

    /// Adds the tokens that only `tokenizer_config.json` lists, as Transformers does on loading.
    pub fn add_tokens_from(&mut self, settings: &Settings) -> Result<()> {
        const KEY: &str = "added_tokens_decoder";
        let mut listed: BTreeMap<u32, AddedToken> = settings.get(KEY)?.unwrap_or_default();
        for token in &mut self.added_tokens {
            let Some(other) = listed.remove(&token.id) else { continue };
            if other.content != token.content {
                let (id, here, there) = (token.id, &other.content, &token.content);
                let cause = format!("token {id} is {here:?}, but {there:?} in {NAME}");
                return Err(settings.wrong(KEY, cause));
            }
            *token = AddedToken { id: token.id, special: token.special || other.special, ..other };
        }
        self.added_tokens.extend(listed.into_iter().map(|(id, token)| AddedToken { id, ..token }));
        Ok(())
    }
}

/// The steps of a normalizer, pre-tokenizer or post-processor, with sequences flattened.
pub fn steps(stage: &Value) -> Vec<&Value> {
    let lists = ["normalizers", "pretokenizers", "processors"];
    match lists.iter().find_map(|key| stage[key].as_array()) {
        Some(sequence) => sequence.iter().flat_map(steps).collect(),
        None if stage.is_null() => Vec::new(),
        None => vec![stage],
    }
}

/// A model's tokens.
#[derive(Default)]
pub struct Entries {
    pub ids: Vec<(String, u32)>,
    /// Each token's log probability, which only a Unigram model has.
    pub scores: Vec<f32>,
}

impl<'de> Deserialize<'de> for Entries {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Entries {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map from tokens to ids, or a list of tokens with scores")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.ids.push(entry);
        }
        Ok(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some((text, score)) = list.next_element()? {
            self.ids.push((text, self.scores.len() as u32));
            self.scores.push(score);
        }
        Ok(self)
    }
}

/// Two tokens with a space between, as GGUF and old files have it. New files have a pair.
pub struct Merge(pub String);

impl<'de> Deserialize<'de> for Merge {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(MergeVisitor)
    }
}

struct MergeVisitor;

impl<'de> Visitor<'de> for MergeVisitor {
    type Value = Merge;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a merge of two tokens")
    }

    fn visit_str<E: de::Error>(self, merge: &str) -> Result<Merge, E> {
        Ok(Merge(merge.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, pair: A) -> Result<Merge, A::Error> {
        let pair = <[String; 2]>::deserialize(de::value::SeqAccessDeserializer::new(pair))?;
        Ok(Merge(pair.join(" ")))
    }
}
