//! Everything that is particular to Qwen3-TTS and Qwen3-ASR.

use std::ffi::CStr;
use std::time::Duration;

use lariat_core::{Error, Feature, Result, Sampling, language_name};
use serde_json::{Value, json};

use crate::Header;
use crate::ffi::{TokenKind, Vocab};
use crate::literal::MEDIA_MARK;
use crate::tokenizer::Tokenizer;

/// Past this, the recogniser can drop or repeat sentences.
pub const LONGEST_WINDOW: Duration = Duration::from_secs(30);
/// Shorter audio is padded with silence.
pub const SHORTEST_WINDOW: Duration = Duration::from_millis(500);
pub const DEFAULT_LANGUAGE: &str = "english";
/// The positions that the speech prompt adds to its text.
pub const PROMPT_FRAME_TOKENS: usize = 11;
const HEARD_LANGUAGES: &str = "arabic cantonese chinese czech danish dutch english filipino finnish \
    french german greek hindi hungarian indonesian italian japanese korean macedonian malay persian \
    polish portuguese romanian russian spanish swedish thai turkish vietnamese";
const TEXT_TAG: &str = "<asr_text>";

pub fn is_speaker(model: &Header) -> bool {
    model.architecture() == "qwen3tts"
}

/// Chat models can have the same audio encoder, but only a recogniser has this token.
pub fn is_recognizer(tokenizer: &Tokenizer) -> bool {
    matches!(tokenizer.encode(TEXT_TAG)[..], [token] if is_text_tag(&tokenizer.vocab.piece(token)))
}

/// Whether a token is the one between a reply's language and its words.
pub fn is_text_tag(piece: &[u8]) -> bool {
    piece == TEXT_TAG.as_bytes()
}

pub fn check_projector(projector: &Header, feature: Feature) -> Result<()> {
    let (key, wanted) = match feature {
        Feature::Speak => ("clip.gen.audio.projector_type", "qwen3tts_gen"),
        _ => ("clip.audio.projector_type", "qwen3a"),
    };
    if projector.text(key).or(projector.text("clip.projector_type")) != Some(wanted) {
        return Err(Error::model(format!(
            "the projector is not this model's: {feature} needs one of type {wanted}"
        )));
    }
    Ok(())
}

/// What `llama-tts` samples with: the usual defaults, and any penalty over the whole passage.
pub fn speech_sampling(recommended: &Sampling) -> Sampling {
    // `llama-tts` asks for a repeat penalty over a window of -1, which llama.cpp takes as none.
    let mut sampling = recommended.clone().penalty_window(u32::MAX);
    sampling.repeat_penalty = None;
    sampling
}

/// The frames, at 12.5 a second, after which a passage has surely run away. Slow speech takes
/// about 1.5 for each byte, and a digit can stand for a whole word.
pub fn frame_cap(passage: &str) -> usize {
    50 + 3 * passage.len() + 8 * passage.bytes().filter(u8::is_ascii_digit).count()
}

/// Whether a graph node is one of the vocoder's first.
pub fn starts_vocoder(node: &CStr) -> bool {
    node == c"wav_quant_hidden"
}

/// The languages and dialects that a speaker has a token for.
pub fn spoken_languages(vocab: &Vocab) -> Vec<String> {
    let spellings = vocab
        .tokens()
        .filter(|&token| vocab.kind(token) != TokenKind::Text)
        .map(|token| vocab.piece(token));
    let name = |spelling: Vec<u8>| {
        Some(
            String::from_utf8(spelling)
                .ok()?
                .strip_prefix("<|codec_language_")?
                .strip_suffix("|>")?
                .to_owned(),
        )
    };
    spellings.filter_map(name).collect()
}

/// The recogniser's prompt. Qwen's own template writes the system message even when it is empty.
pub fn recognition_messages(context: &str) -> Value {
    json!([{ "role": "system", "content": context }, { "role": "user", "content": MEDIA_MARK }])
}

/// The start of a reply, which holds the recogniser to a language.
pub fn reply_opening(language: &str) -> Result<String> {
    let unknown = || {
        Error::invalid(
            "language",
            format!("Qwen3-ASR does not know {language:?}; use a code such as en"),
        )
    };
    let is_heard = |name: &&str| HEARD_LANGUAGES.split(' ').any(|heard| heard == *name);
    let (first, rest) = language_name(language).filter(is_heard).ok_or_else(unknown)?.split_at(1);
    Ok(format!("language {}{rest}{TEXT_TAG}", first.to_uppercase()))
}

/// The language and the words in `language English<asr_text>words`, or in any start of that.
pub fn parse_reply(reply: &str) -> (Option<String>, &str) {
    match reply.split_once(TEXT_TAG) {
        Some((label, words)) => {
            let language =
                label.trim().strip_prefix("language").map(|name| name.trim().to_lowercase());
            (language.filter(|name| !matches!(name.as_str(), "" | "none")), words.trim())
        }
        None if reply.trim_start().starts_with("language") => (None, ""),
        None => (None, reply.trim()),
    }
}

#[test]
fn replies_are_parsed_whole_or_cut() {
    assert_eq!(parse_reply("language English<asr_text> Hi. "), (Some("english".into()), "Hi."));
    assert_eq!(parse_reply("language None<asr_text>"), (None, ""));
    assert_eq!(parse_reply("language Eng"), (None, ""));
    assert!(reply_opening("welsh").is_err());
    assert_eq!(
        parse_reply(&(reply_opening("fr-CA").unwrap() + "Oui")),
        (Some("french".into()), "Oui")
    );
}
