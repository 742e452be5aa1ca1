//! Embedders, rerankers and a decision model, with what their reference implementations gave.

use std::path::{Path, PathBuf};

use crate::{Gguf, ModelFile};

/// The real embedder of the tests. It is downloaded and imported on first use.
pub const MINILM: &str = "hf://sentence-transformers/all-MiniLM-L6-v2";
/// The real embedder with a Unigram tokenizer.
pub const MULTILINGUAL_MINILM: &str =
    "hf://sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2";
/// The real reranker of the tests.
pub const MS_MARCO: &str = "hf://cross-encoder/ms-marco-MiniLM-L6-v2";

/// A tiny Laya checkpoint with seeded weights. The folder is a model source, and its answers mean
/// nothing.
pub fn tiny_laya() -> PathBuf {
    encoder_fixture("laya")
}

/// A tiny sentence-transformers checkpoint with seeded weights, 32 dimensions and 512 positions.
pub fn tiny_bert() -> PathBuf {
    encoder_fixture("bert")
}

/// The JSON that `encoders.py` or `multilingual.py` recorded for a model, such as `minilm`.
pub fn recorded_results(model: &str) -> String {
    std::fs::read_to_string(encoder_fixture(&format!("{model}.json"))).unwrap()
}

/// A tiny checkpoint or a recording in this crate's `encoders` folder.
pub fn encoder_fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("encoders").join(name)
}

/// A Qwen3 embedder with last-token pooling and arbitrary weights. It reads up to 2,048 tokens, one
/// a byte, and closes a text with `</s>`.
pub fn decoder_embedder() -> ModelFile {
    ModelFile::new(&decoder().count("qwen3.pooling_type", 3).bytes())
}

/// The same as a reranker, whose prompt is `<s>Q:{query}</s>D:{document}</s>`.
pub fn decoder_reranker() -> ModelFile {
    let mut file = decoder();
    file.count("qwen3.pooling_type", 4)
        .texts("qwen3.classifier.output_labels", &["yes".into(), "no".into()])
        .text("tokenizer.chat_template.rerank", "<s>Q:{query}</s>D:{document}</s>")
        .tensor("cls.output.weight", WIDTH, 2, arbitrary(1));
    ModelFile::new(&file.bytes())
}

const WIDTH: usize = 32;

fn arbitrary(seed: usize) -> impl Fn(usize, usize) -> f32 {
    move |row, column| (((row * WIDTH + column + 7 * seed) as f64).powi(2).sin() / 4.0) as f32
}

fn decoder() -> Gguf {
    const CONTROL: i32 = 3;
    const BYTE: i32 = 6;
    let controls = ["<unk>", "<s>", "</s>"].map(|text| (text.to_owned(), CONTROL));
    let bytes = (0..=255).map(|byte| (format!("<0x{byte:02X}>"), BYTE));
    let (tokens, kinds): (Vec<_>, Vec<_>) = controls.into_iter().chain(bytes).unzip();
    let mut file = Gguf::default();
    file.text("general.architecture", "qwen3");
    for size in ["embedding_length", "feed_forward_length"] {
        file.count(&format!("qwen3.{size}"), WIDTH);
    }
    file.count("qwen3.context_length", 2048)
        .count("qwen3.block_count", 1)
        .count("qwen3.attention.head_count", 1)
        .float("qwen3.attention.layer_norm_rms_epsilon", 1e-6)
        .text("tokenizer.ggml.model", "llama")
        .texts("tokenizer.ggml.tokens", &tokens)
        .integers("tokenizer.ggml.token_type", &kinds)
        .flag("tokenizer.ggml.add_space_prefix", false)
        .flag("tokenizer.ggml.add_bos_token", false)
        .flag("tokenizer.ggml.add_eos_token", true)
        .tensor("token_embd.weight", WIDTH, tokens.len(), arbitrary(2))
        .tensor("output_norm.weight", WIDTH, 1, |_, _| 1.0);
    for norm in ["attn", "attn_q", "attn_k", "ffn"] {
        file.tensor(&format!("blk.0.{norm}_norm.weight"), WIDTH, 1, |_, _| 1.0);
    }
    let matrices = ["attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"];
    for (seed, matrix) in (3..).zip(matrices) {
        file.tensor(&format!("blk.0.{matrix}.weight"), WIDTH, WIDTH, arbitrary(seed));
    }
    file
}
