//! The tokenizers of encoders, which put a text between `[CLS]` and `[SEP]`.

use std::collections::HashSet;

use lariat_core::Result;
use serde_json::json;

use super::file::{self, Entries, Model, TokenizerFile};
use super::scheme::{Scheme, is};
use super::special::named;
use super::vocabulary::{Kind, Vocabulary};
use super::{describe_merges, inexact, unigram};
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;

const SETTINGS: &str = "tokenizer_config.json";
/// All that older checkpoints have: one token a line.
const LIST: &str = "vocab.txt";
const CONTINUATION: &str = "##";
const MAX_WORD_CHARS: u32 = 100;

/// Each special token's setting, its spelling if that is absent, and its keys in GGUF.
const SPECIAL: [(&str, &str, &[&str]); 5] = [
    ("cls_token", "[CLS]", &["bos"]),
    ("sep_token", "[SEP]", &["eos", "seperator"]),
    ("unk_token", "[UNK]", &["unknown"]),
    ("pad_token", "[PAD]", &["padding"]),
    ("mask_token", "[MASK]", &["mask"]),
];

/// The tokenizer of a BERT or an XLM-R: WordPiece or Unigram.
pub struct BertTokenizer {
    file: TokenizerFile,
    settings: Settings,
}

impl BertTokenizer {
    pub fn read(folder: Folder) -> Result<Self> {
        let settings = folder.settings_or_empty(SETTINGS)?;
        let only_listed = !folder.has(file::NAME) && folder.has(LIST);
        let mut file = if only_listed { read_list(folder)? } else { TokenizerFile::read(folder)? };
        file.add_tokens_from(&settings)?;
        Ok(Self { file, settings })
    }

    /// Whether it puts the second text of a pair in a segment of its own, as WordPiece does.
    pub fn has_segments(&self) -> bool {
        !self.is_unigram()
    }

    /// Old files do not name their kind of model.
    fn is_unigram(&self) -> bool {
        !self.file.model.vocab.scores.is_empty()
    }

    /// With `twins`, as many unused tokens follow as there are real ones.
    pub fn describe(
        self,
        folder: Folder,
        config: &Settings,
        vocab_size: usize,
        twins: bool,
        metadata: &mut Metadata,
    ) -> Result<()> {
        if self.is_unigram() {
            unigram::describe(folder, config, &self.settings, self.file, vocab_size, metadata)
        } else {
            describe_word_pieces(folder, self, vocab_size, twins, metadata)
        }
    }
}

fn describe_word_pieces(
    folder: Folder,
    BertTokenizer { file, settings }: BertTokenizer,
    vocab_size: usize,
    twins: bool,
    metadata: &mut Metadata,
) -> Result<()> {
    check_word_pieces(&file, &settings)?;

    // Transformers lets these settings overrule `tokenizer.json`.
    let lowercase = settings.get("do_lower_case")?.or(file.normalizer["lowercase"].as_bool());
    let lowercase = lowercase.unwrap_or(true);
    let strip = settings.get("strip_accents")?.or(file.normalizer["strip_accents"].as_bool());
    let lowered_first =
        folder.settings_or_empty("sentence_bert_config.json")?.flag("do_lower_case")?;
    metadata.set("tokenizer.ggml.model", "bert");
    metadata.set("tokenizer.ggml.normalizer.lowercase", lowercase || lowered_first);
    metadata.set("tokenizer.ggml.normalizer.strip_accents", strip.unwrap_or(lowercase));

    let mut vocabulary = Vocabulary::new(folder, &file, vocab_size)?;
    describe_special(&settings, &mut vocabulary, metadata)?;
    // llama.cpp marks the pieces that start a word, and not those that continue one.
    for token in vocabulary.tokens.iter_mut().filter(|token| token.kind == Kind::Normal) {
        token.text = match token.text.strip_prefix(CONTINUATION).filter(|rest| !rest.is_empty()) {
            Some(rest) => rest.to_owned().into(),
            None => format!("▁{}", token.text).into(),
        };
    }
    if twins {
        vocabulary.pad(2 * vocab_size);
    }
    let mut seen = HashSet::new();
    if let Some(token) = vocabulary.tokens.iter().find(|token| !seen.insert(&token.text)) {
        return Err(inexact(format!("two tokens that come out as {:?}", token.text)));
    }
    vocabulary.describe(metadata);
    Ok(())
}

/// ModernBERT's byte-level BPE, for prompts in which only Lariat writes the mask token.
pub fn describe_masked(folder: Folder, vocab_size: usize, metadata: &mut Metadata) -> Result<()> {
    let settings = folder.settings_or_empty(SETTINGS)?;
    let mut file = TokenizerFile::read(folder)?;
    file.add_tokens_from(&settings)?;
    // The mask token strips the space before it. That can be ignored, since no text contains it.
    let mask = settings.raw("mask_token").map(|mask| mask.get("content").unwrap_or(mask));
    for token in &mut file.added_tokens {
        token.lstrip &= mask.and_then(|mask| mask.as_str()).unwrap_or("[MASK]") != token.content;
    }
    let Scheme::Bytes { splitter, nfc } = Scheme::recognise(&file)? else {
        return Err(inexact("SentencePiece rules, in a decision model"));
    };
    describe_merges(splitter, &file, metadata);
    metadata.set("tokenizer.ggml.normalizer.nfc", nfc);
    metadata.set("tokenizer.ggml.add_bos_token", true);
    metadata.set("tokenizer.ggml.add_eos_token", true);
    let mut vocabulary = Vocabulary::new(folder, &file, vocab_size)?;
    describe_special(&settings, &mut vocabulary, metadata)?;
    vocabulary.describe(metadata);
    Ok(())
}

fn describe_special(
    settings: &Settings,
    vocabulary: &mut Vocabulary,
    metadata: &mut Metadata,
) -> Result<()> {
    for (setting, usual, keys) in SPECIAL {
        let id = named(settings, setting, vocabulary)?.or(vocabulary.id(usual));
        let id = id.ok_or_else(|| settings.wrong(setting, "the vocabulary has no such token"))?;
        vocabulary.set_kind(id, Kind::Control);
        keys.iter().for_each(|key| metadata.set(&format!("tokenizer.ggml.{key}_token_id"), id));
    }
    Ok(())
}

/// The file that Transformers would make of the list.
fn read_list(folder: Folder) -> Result<TokenizerFile> {
    let ids = folder.text(LIST)?.lines().map(str::to_owned).zip(0..).collect();
    let vocab = Entries { ids, ..Entries::default() };
    Ok(TokenizerFile {
        added_tokens: Vec::new(),
        normalizer: json!({"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true}),
        pre_tokenizer: json!({"type": "BertPreTokenizer"}),
        post_processor: json!(null),
        model: Model { vocab, ..Model::default() },
    })
}

fn check_word_pieces(file: &TokenizerFile, settings: &Settings) -> Result<()> {
    let TokenizerFile { normalizer, pre_tokenizer, model, .. } = file;
    if let Some(kind) = model.kind.as_ref().filter(|kind| *kind != "WordPiece") {
        return Err(inexact(format!("a {kind} model, in a BERT")));
    }
    let cleans =
        json!({"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true});
    if !is(normalizer, &[cleans]) || !is(pre_tokenizer, &[json!({"type": "BertPreTokenizer"})]) {
        return Err(inexact(format!(
            "the normalizer {normalizer} and the pre-tokenizer {pre_tokenizer}"
        )));
    }
    if model.continuing_subword_prefix.as_ref().is_some_and(|prefix| prefix != CONTINUATION) {
        return Err(inexact("its own `continuing_subword_prefix`"));
    }
    if model.max_input_chars_per_word.is_some_and(|most| most != MAX_WORD_CHARS) {
        return Err(inexact("its own `max_input_chars_per_word`"));
    }
    // These are looked for in normalised text, even inside words.
    if let Some(token) = file.added_tokens.iter().find(|token| !token.special) {
        return Err(inexact(format!("the added word {:?}", token.content)));
    }
    settings.only("tokenize_chinese_chars", true)?;
    // Such classes cut words with a dictionary first.
    settings.only("word_tokenizer_type", "basic")
}
