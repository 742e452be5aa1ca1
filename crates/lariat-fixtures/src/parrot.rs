//! A Llama model that says the same thing to any prompt.
//!
//! Its layers are all zero, so each token's successor is set by the embedding and output tables
//! alone. Prompts are tokenized one byte to a token.

use std::path::PathBuf;

use tempfile::TempDir;

use crate::Gguf;

/// A plain ChatML template.
pub const CHATML: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}\
                          {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";

const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const BOS: usize = 256;
const EOS: usize = 257;

/// The recipe for a model that always gives one reply.
#[derive(Clone)]
pub struct Parrot {
    /// The reply, one token for each piece. Pieces must differ from one another, and from the
    /// last byte of the prompt.
    pub pieces: Vec<Vec<u8>>,
    /// Starts over instead of ending.
    pub endless: bool,
    /// The chat template, or empty for none.
    pub template: String,
    /// Whether prompts must start with `<s>`.
    pub wants_bos: bool,
    /// The least width of a hidden state, to fit a projector.
    pub width: usize,
    /// More control tokens.
    pub controls: Vec<String>,
    /// Without them, the vocabulary is SentencePiece's kind and can write only ASCII.
    pub has_byte_tokens: bool,
}

/// A model file that is deleted when this is dropped.
pub struct ModelFile {
    /// Where it is.
    pub path: PathBuf,
    _folder: TempDir,
}

impl ModelFile {
    /// Stores any bytes as a `.gguf` file.
    pub fn new(bytes: &[u8]) -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join("model.gguf");
        std::fs::write(&path, bytes).unwrap();
        Self { path, _folder: folder }
    }
}

impl Parrot {
    /// A ChatML model that says `pieces` and stops.
    pub fn saying<P: AsRef<[u8]>>(pieces: impl IntoIterator<Item = P>) -> Self {
        let pieces = pieces.into_iter().map(|piece| piece.as_ref().to_vec()).collect();
        Self {
            pieces,
            endless: false,
            template: CHATML.into(),
            wants_bos: false,
            width: 0,
            controls: Vec::new(),
            has_byte_tokens: true,
        }
    }

    /// Like [`saying`](Self::saying), with a template that has tools and thinking.
    pub fn agent<P: AsRef<[u8]>>(pieces: impl IntoIterator<Item = P>) -> Self {
        Self { template: include_str!("agent.jinja").into(), ..Self::saying(pieces) }
    }

    /// A model that says "la di " until the context is full.
    pub fn endless() -> Self {
        Self { endless: true, ..Self::saying(["la ", "di "]) }
    }

    /// Writes the model to a temporary file.
    pub fn file(&self) -> ModelFile {
        ModelFile::new(&self.bytes())
    }

    /// The model as GGUF.
    pub fn bytes(&self) -> Vec<u8> {
        let (tokens, kinds, reply) = self.vocabulary();
        // Channel 0 stands for any token outside the reply, and channel n for its nth token.
        let width = (reply.len() + 1).max(self.width).next_multiple_of(32);
        let channel = |token| reply.iter().position(|&piece| piece == token).map_or(0, |at| at + 1);
        let after_last = if self.endless { reply[0] } else { EOS };
        let successor = |channel: usize| reply.get(channel).copied().unwrap_or(after_last);

        let mut file = Gguf::default();
        file.text("general.architecture", "llama")
            .count("llama.context_length", 8192)
            .count("llama.embedding_length", width)
            .count("llama.feed_forward_length", width)
            .count("llama.block_count", 1)
            .count("llama.attention.head_count", 1)
            .float("llama.attention.layer_norm_rms_epsilon", 1e-6)
            .text("tokenizer.ggml.model", if self.has_byte_tokens { "gpt2" } else { "llama" })
            .text("tokenizer.ggml.pre", "gpt-2")
            .texts("tokenizer.ggml.tokens", &tokens)
            .integers("tokenizer.ggml.token_type", &kinds)
            .texts("tokenizer.ggml.merges", &[format!("{0} {0}", spell(&[0xFF]))])
            .count("tokenizer.ggml.bos_token_id", BOS)
            .count("tokenizer.ggml.eos_token_id", EOS)
            .flag("tokenizer.ggml.add_bos_token", self.wants_bos)
            .text("tokenizer.chat_template", &self.template)
            .tensor("token_embd.weight", width, tokens.len(), |token, at| {
                f32::from(channel(token) == at)
            })
            .tensor("output.weight", width, tokens.len(), |token, at| {
                5.0 * f32::from(successor(at) == token)
            });
        for norm in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"] {
            file.tensor(&format!("{norm}.weight"), width, 1, |_, _| 1.0);
        }
        for matrix in
            ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"]
        {
            file.tensor(&format!("blk.0.{matrix}.weight"), width, width, |_, _| 0.0);
        }
        file.bytes()
    }

    /// The tokens, their kinds, and the ids of the reply.
    fn vocabulary(&self) -> (Vec<String>, Vec<i32>, Vec<usize>) {
        let alone = |byte: u8| match byte {
            _ if self.has_byte_tokens => spell(&[byte]),
            b' ' => "▁".into(),
            1..128 => char::from(byte).into(),
            _ => format!("unused{byte}"),
        };
        let mut entries: Vec<_> = (0..=255).map(|byte| (alone(byte), NORMAL)).collect();
        let controls = ["<s>", "<|im_end|>", "<|im_start|>"]
            .into_iter()
            .chain(self.controls.iter().map(String::as_str));
        entries.extend(controls.map(|control| (control.to_owned(), CONTROL)));
        entries.extend(["<think>", "</think>"].map(|tag| (tag.to_owned(), USER_DEFINED)));
        let mut reply = Vec::new();
        for piece in self.pieces.iter().map(|piece| spell(piece)) {
            let id = entries.iter().position(|(token, _)| *token == piece).unwrap_or(entries.len());
            assert!(!reply.contains(&id), "the piece {piece:?} is repeated");
            reply.push(id);
            if id == entries.len() {
                entries.push((piece, NORMAL));
            }
        }
        let (tokens, kinds) = entries.into_iter().unzip();
        (tokens, kinds, reply)
    }
}

/// Bytes as byte-level BPE spells them: the unprintable ones move, in order, to U+0100 onwards.
fn spell(bytes: &[u8]) -> String {
    let printable = |byte: &u8| matches!(byte, 33..=126 | 161..=172 | 174..);
    let moved = |byte: u8| {
        char::from_u32(256 + (0..byte).filter(|other| !printable(other)).count() as u32).unwrap()
    };
    bytes.iter().map(|&byte| if printable(&byte) { byte.into() } else { moved(byte) }).collect()
}
