//! Maps `tokenizer.json` onto one of llama.cpp's tokenizers, or refuses it.

mod file;
mod frame;
mod framed;
mod pieces;
mod scheme;
mod special;
mod template;
mod unigram;
mod vocabulary;

use std::fmt::Display;

use lariat_core::{Error, Result};

use self::file::TokenizerFile;
pub use self::framed::{BertTokenizer, describe_masked};
use self::scheme::Scheme;
use self::special::SpecialTokens;
pub use self::template::has_chat_template;
use self::vocabulary::Vocabulary;
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;

/// Writes every `tokenizer.*` key, for a model whose embedding table has `vocab_size` rows.
pub fn describe(
    folder: Folder,
    config: &Settings,
    generation: &Settings,
    vocab_size: usize,
    metadata: &mut Metadata,
) -> Result<()> {
    let mut file = TokenizerFile::read(folder)?;
    let settings = folder.settings_or_empty("tokenizer_config.json")?;
    file.add_tokens_from(&settings)?;
    let scheme = Scheme::recognise(&file)?;
    let mut vocabulary = Vocabulary::new(folder, &file, vocab_size)?;
    let special = SpecialTokens::read(folder, &file, &settings, config, generation, &vocabulary)?;
    special.mark(&mut vocabulary);

    match scheme {
        Scheme::Bytes { splitter, nfc } => {
            describe_merges(splitter, &file, metadata);
            if nfc {
                // llama.cpp's BPE ignores this key, so Lariat's backend normalises text first.
                metadata.set("tokenizer.ggml.normalizer.nfc", true);
            }
        }
        Scheme::PiecesPrefixedAlways => {
            pieces::mark_bytes(&mut vocabulary)?;
            let scores = pieces::scores(&file, &vocabulary, folder.cancel)?;
            metadata.set("tokenizer.ggml.model", "llama");
            metadata.set("tokenizer.ggml.pre", "default");
            metadata.set_array("tokenizer.ggml.scores", scores.into_iter());
        }
        Scheme::Pieces { prefix_first } => {
            pieces::mark_bytes(&mut vocabulary)?;
            pieces::refuse_line_breaks(&vocabulary)?;
            describe_merges(pieces::SPLITTER, &file, metadata);
            let prepend = if prefix_first { "first" } else { "never" };
            metadata.set("tokenizer.ggml.metaspace.prepend_scheme", prepend);
        }
    }
    metadata.set("tokenizer.ggml.add_space_prefix", scheme == Scheme::PiecesPrefixedAlways);
    // Some of llama.cpp's presets would otherwise drop spaces before punctuation when decoding.
    metadata.set("tokenizer.ggml.clean_spaces", false);
    folder.cancel.check()?;
    vocabulary.describe(metadata);
    special.describe(metadata);
    template::describe(folder, &settings, metadata)
}

fn describe_merges(splitter: &str, file: &TokenizerFile, metadata: &mut Metadata) {
    metadata.set("tokenizer.ggml.model", "gpt2");
    metadata.set("tokenizer.ggml.pre", splitter);
    metadata.set_array("tokenizer.ggml.merges", file.model.merges.iter().map(|merge| &*merge.0));
}

/// The error for a tokenizer with a part that llama.cpp would treat differently.
fn inexact(part: impl Display) -> Error {
    Error::unsupported(
        format!("importing a tokenizer with {part}"),
        "llama.cpp would split text differently from the original",
    )
}
