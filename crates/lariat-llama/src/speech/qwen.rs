//! Everything that is particular to Qwen3-TTS and Qwen3-ASR.

use std::ffi::CStr;
use std::ops::RangeInclusive;
use std::time::Duration;

use lariat_core::{Error, Result, Sampling, language_name};
use serde_json::{Value, json};

use super::family::{RecognizerFamily, SpeakerFamily};
use crate::Header;
use crate::control_escape::MEDIA_MARK;
use crate::ffi::{TokenKind, Vocab};
use crate::tokenizer::Tokenizer;

const HEARD_LANGUAGES: &str = "arabic cantonese chinese czech danish dutch english filipino finnish \
    french german greek hindi hungarian indonesian italian japanese korean macedonian malay persian \
    polish portuguese romanian russian spanish swedish thai turkish vietnamese";
/// The token between a reply's language and its words.
const TEXT_TAG: &str = "<asr_text>";

pub struct Tts;

impl SpeakerFamily for Tts {
    fn matches(&self, model: &Header) -> bool {
        model.architecture() == "qwen3tts"
    }

    fn projector_type(&self) -> &'static str {
        "qwen3tts_gen"
    }

    fn languages(&self, vocab: &Vocab) -> Vec<String> {
        let controls = vocab.tokens().filter(|&token| vocab.kind(token) != TokenKind::Text);
        let name = |token| {
            let spelling = String::from_utf8(vocab.piece(token)).ok()?;
            Some(spelling.strip_prefix("<|codec_language_")?.strip_suffix("|>")?.to_owned())
        };
        controls.filter_map(name).collect()
    }

    fn default_language(&self) -> &'static str {
        "english"
    }

    /// What `llama-tts` samples with: the usual defaults, and any penalty over the whole passage.
    fn sampling(&self, recommended: &Sampling) -> Sampling {
        // `llama-tts` asks for a repeat penalty over a window of -1, which llama.cpp takes as none.
        let mut sampling = recommended.clone().penalty_window(u32::MAX);
        sampling.repeat_penalty = None;
        sampling
    }

    fn prompt_overhead(&self) -> usize {
        11
    }

    /// There are 12.5 frames a second. Slow speech takes about 1.5 for each byte, and a digit can
    /// stand for a whole word.
    fn frame_cap(&self, passage: &str) -> usize {
        50 + 3 * passage.len() + 8 * passage.bytes().filter(u8::is_ascii_digit).count()
    }

    fn starts_vocoder(&self, node: &CStr) -> bool {
        node == c"wav_quant_hidden"
    }
}

pub struct Asr;

impl RecognizerFamily for Asr {
    /// Chat models can have the same audio encoder, but only a recogniser has the tag as a token.
    fn matches(&self, tokenizer: &Tokenizer) -> bool {
        let is_tag = |token| self.keeps_control(&tokenizer.vocab.piece(token));
        matches!(tokenizer.encode(TEXT_TAG).as_deref(), Ok(&[token]) if is_tag(token))
    }

    fn projector_type(&self) -> &'static str {
        "qwen3a"
    }

    /// In a longer one, the recogniser can drop or repeat sentences.
    fn window(&self) -> RangeInclusive<Duration> {
        Duration::from_millis(500)..=Duration::from_secs(30)
    }

    /// Qwen's own template writes the system message even when it is empty.
    fn messages(&self, hints: &str) -> Value {
        json!([{ "role": "system", "content": hints }, { "role": "user", "content": MEDIA_MARK }])
    }

    fn reply_opening(&self, language: &str) -> Result<String> {
        let unknown = || {
            let reason = format!("Qwen3-ASR does not know {language:?}; use a code such as en");
            Error::invalid("language", reason)
        };
        let is_heard = |name: &&str| HEARD_LANGUAGES.split(' ').any(|heard| heard == *name);
        let (first, rest) =
            language_name(language).filter(is_heard).ok_or_else(unknown)?.split_at(1);
        Ok(format!("language {}{rest}{TEXT_TAG}", first.to_uppercase()))
    }

    fn keeps_control(&self, piece: &[u8]) -> bool {
        piece == TEXT_TAG.as_bytes()
    }

    /// A reply is `language English<asr_text>words`.
    fn parse_reply<'a>(&self, reply: &'a str) -> (Option<String>, &'a str) {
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
}

#[test]
fn replies_are_parsed_whole_or_cut() {
    assert_eq!(Asr.parse_reply("language English<asr_text> Hi. "), (Some("english".into()), "Hi."));
    assert_eq!(Asr.parse_reply("language None<asr_text>"), (None, ""));
    assert_eq!(Asr.parse_reply("language Eng"), (None, ""));
    assert!(Asr.reply_opening("welsh").is_err());
    assert_eq!(
        Asr.parse_reply(&(Asr.reply_opening("fr-CA").unwrap() + "Oui")),
        (Some("french".into()), "Oui")
    );
}
