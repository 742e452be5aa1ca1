//! The results that the generator recorded for one checkpoint, and the comparisons with them.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::gguf::{Gguf, sha256};

#[derive(Deserialize)]
pub struct Recorded {
    /// From llama.cpp's converter, by quantization and then as in [`Gguf::tensors`].
    pub tensors: BTreeMap<String, BTreeMap<String, String>>,
    /// From llama.cpp's converter, for Q8_0.
    pub metadata: BTreeMap<String, Value>,
    /// From Transformers, in F32.
    #[serde(default)]
    pub logits: Logits,
    /// From `tokenizer.json`.
    #[serde(default)]
    pub tokenization: Vec<Case>,
}

#[derive(Deserialize, Default)]
pub struct Logits {
    pub prompt: Vec<i32>,
    /// The first few logits after the prompt's last token.
    pub first: Vec<f32>,
}

#[derive(Deserialize)]
pub struct Case {
    pub text: String,
    /// With special tokens parsed, and BOS and EOS added as the tokenizer does.
    pub ids: Vec<i32>,
    /// The text after the tokenizer's NFC normalizer, where that changes it.
    pub nfc: Option<String>,
}

impl Recorded {
    pub fn read(path: &Path) -> Self {
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
    }

    /// The recorded keys that `gguf` lacks or has another value for.
    pub fn differing_keys(&self, gguf: &Gguf) -> Vec<&str> {
        let agrees = |key: &str, recorded: &Value| match gguf.metadata.get(key) {
            Some(Value::Array(items)) => *recorded == hash(items),
            Some(text) if key.contains("chat_template") => *recorded == hash([text]),
            // A JSON parser may round the last bit of an f64.
            Some(number) if number.is_f64() => single(number) == single(recorded),
            value => value == Some(recorded),
        };
        let differing = self.metadata.iter().filter(|(key, recorded)| !agrees(key, recorded));
        differing.map(|(key, _)| key.as_str()).collect()
    }
}

fn single(number: &Value) -> Option<f32> {
    number.as_f64().map(|number| number as f32)
}

fn hash<'a>(items: impl IntoIterator<Item = &'a Value>) -> String {
    let spell = |item: &Value| item.as_str().map_or_else(|| item.to_string(), str::to_owned) + "\0";
    sha256(items.into_iter().map(spell).collect::<String>().as_bytes())
}
