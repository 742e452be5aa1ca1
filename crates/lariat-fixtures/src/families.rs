//! Tiny models of the common architectures, with noise for weights.
//!
//! Every earlier token shows in their logits, so they tell a right KV cache from a wrong one. A
//! token is a byte, and a reply is printable ASCII that never ends. Like Qwen3.5's, the template
//! opens a reply with a thought that it leaves out of the history.

use crate::ModelFile;
use crate::noise::NoiseFile;

pub(crate) const WIDTH: usize = 64;
const HEADS: usize = 2;
const HEAD: usize = 32;
const LAYERS: usize = 6;
const EXPERTS: usize = 2;
const SPECIAL_TOKENS: [&str; 3] = ["<unk>", "<s>", "</s>"];
const TEMPLATE: &str = "{% for m in messages %}{{ m.role }}:{{ m.content }}\n{% endfor %}\
                        {% if add_generation_prompt %}assistant:<think></think>{% endif %}";

/// An architecture that llama.cpp runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    /// Full attention.
    Llama,
    /// Sliding-window attention in five layers of six, as in Gemma 3 and 4 and gpt-oss.
    Gemma3,
    /// A gated delta net between attention layers.
    Qwen35,
    /// Short convolutions between attention layers.
    Lfm2,
    /// Recurrent layers only.
    Mamba2,
    /// Full attention, and a mixture of experts.
    Qwen3Moe,
}

impl Family {
    /// Every one.
    pub const ALL: [Self; 6] =
        [Self::Llama, Self::Gemma3, Self::Qwen35, Self::Lfm2, Self::Mamba2, Self::Qwen3Moe];

    /// A model with a window of 512 tokens, if it has one, that was trained on 8,192.
    pub fn model(self) -> NoiseModel {
        NoiseModel { family: self, window: 512, trained_context: 8192 }
    }

    fn attends(self, layer: usize) -> bool {
        match self {
            Self::Llama | Self::Gemma3 | Self::Qwen3Moe => true,
            Self::Qwen35 | Self::Lfm2 => layer % 3 == 2,
            Self::Mamba2 => false,
        }
    }
}

/// The recipe for a model of a [`Family`].
#[derive(Debug, Clone, Copy)]
pub struct NoiseModel {
    /// The architecture.
    pub family: Family,
    /// The tokens that a sliding-window layer attends to.
    pub window: usize,
    /// The context length that the file states.
    pub trained_context: usize,
}

impl NoiseModel {
    /// Writes the model to a temporary file.
    pub fn file(&self) -> ModelFile {
        let mut file = NoiseFile::default();
        self.add_settings(&mut file);
        self.add_vocabulary(&mut file);
        for layer in 0..LAYERS {
            let name = |part: &str| format!("blk.{layer}.{part}");
            file.constant(&name("attn_norm.weight"), &[WIDTH], 1.0);
            match self.family {
                _ if self.family.attends(layer) => self.add_attention(&mut file, &name),
                Family::Lfm2 => add_convolution(&mut file, &name),
                Family::Qwen35 => add_delta_net(&mut file, &name),
                _ => add_mamba(&mut file, &name),
            }
            self.add_feed_forward(&mut file, &name);
        }
        ModelFile::new(&file.gguf.bytes())
    }

    fn add_settings(&self, file: &mut NoiseFile) {
        let architecture = format!("{:?}", self.family).to_lowercase();
        let key = |name: &str| format!("{architecture}.{name}");
        let recurrent = [
            ("ssm.conv_kernel", 4),
            ("ssm.state_size", HEAD),
            ("ssm.time_step_rank", HEADS),
            ("ssm.group_count", HEADS),
            ("ssm.inner_size", WIDTH),
        ];
        let own = match self.family {
            Family::Llama => Vec::new(),
            Family::Gemma3 => vec![("attention.sliding_window", self.window)],
            Family::Qwen35 => [&recurrent[..], &[("full_attention_interval", 3)]].concat(),
            Family::Lfm2 => vec![("shortconv.l_cache", 3)],
            Family::Mamba2 => recurrent.into(),
            Family::Qwen3Moe => vec![
                ("expert_count", EXPERTS),
                // With fewer, rounding decides a near tie between two experts, and so the answer.
                ("expert_used_count", EXPERTS),
                ("expert_feed_forward_length", WIDTH),
            ],
        };
        let common = [
            ("context_length", self.trained_context),
            ("embedding_length", WIDTH),
            ("feed_forward_length", WIDTH),
            ("block_count", LAYERS),
            ("attention.head_count", HEADS),
            ("attention.key_length", HEAD),
            ("attention.value_length", HEAD),
        ];
        let file = file.gguf.text("general.architecture", &architecture);
        for (name, count) in common.into_iter().chain(own) {
            file.count(&key(name), count);
        }
        file.float(&key("attention.layer_norm_rms_epsilon"), 1e-6);
        if self.family == Family::Lfm2 {
            let heads = (0..LAYERS).map(|layer| HEADS as i32 * self.family.attends(layer) as i32);
            file.integers(&key("attention.head_count_kv"), &heads.collect::<Vec<_>>());
        }
        if self.family == Family::Qwen35 {
            file.integers(&key("rope.dimension_sections"), &[6, 5, 5, 0]);
        }
    }

    fn add_vocabulary(&self, file: &mut NoiseFile) {
        let bytes = (0..=255).map(|byte| format!("<0x{byte:02X}>"));
        let mut tokens: Vec<_> =
            SPECIAL_TOKENS.map(String::from).into_iter().chain(bytes).collect();
        // GGUF's numbers for an unknown token, a control token and a byte.
        let mut kinds = [&[2, 3, 3][..], &[6; 256]].concat();
        // SentencePiece spells a space like this. As bytes, it would be three tokens.
        let space = SPECIAL_TOKENS.len() + usize::from(b' ');
        (tokens[space], kinds[space]) = ("▁".into(), 1);
        file.gguf
            .text("tokenizer.ggml.model", "llama")
            .texts("tokenizer.ggml.tokens", &tokens)
            .integers("tokenizer.ggml.token_type", &kinds)
            .count("tokenizer.ggml.unknown_token_id", 0)
            .count("tokenizer.ggml.bos_token_id", 1)
            .count("tokenizer.ggml.eos_token_id", 2)
            .flag("tokenizer.ggml.add_space_prefix", false)
            .text("tokenizer.chat_template", TEMPLATE);
        let is_printable =
            |token: usize| (0x21..0x7F).contains(&token.saturating_sub(SPECIAL_TOKENS.len()));
        let norm = if self.family == Family::Lfm2 { "token_embd_norm" } else { "output_norm" };
        file.noise("token_embd.weight", &[WIDTH, tokens.len()])
            .constant(&format!("{norm}.weight"), &[WIDTH], 1.0)
            .scaled_noise("output.weight", &[WIDTH, tokens.len()], |token| {
                3.0 * f32::from(is_printable(token))
            });
    }

    fn add_attention(&self, file: &mut NoiseFile, name: Name) {
        // Qwen3.5 computes a gate beside each query.
        let queries = if self.family == Family::Qwen35 { 2 * WIDTH } else { WIDTH };
        file.noise(&name("attn_q.weight"), &[WIDTH, queries]);
        for matrix in ["attn_k.weight", "attn_v.weight", "attn_output.weight"] {
            file.noise(&name(matrix), &[WIDTH, WIDTH]);
        }
        if self.family != Family::Llama {
            file.constant(&name("attn_q_norm.weight"), &[HEAD], 1.0);
            file.constant(&name("attn_k_norm.weight"), &[HEAD], 1.0);
        }
    }

    fn add_feed_forward(&self, file: &mut NoiseFile, name: Name) {
        let norms: &[_] = match self.family {
            Family::Mamba2 => return,
            Family::Gemma3 => &["post_attention_norm", "ffn_norm", "post_ffw_norm"],
            Family::Qwen35 => &["post_attention_norm"],
            _ => &["ffn_norm"],
        };
        for norm in norms {
            file.constant(&name(&format!("{norm}.weight")), &[WIDTH], 1.0);
        }
        for matrix in ["ffn_gate", "ffn_up", "ffn_down"] {
            if self.family == Family::Qwen3Moe {
                file.noise(&name(&format!("{matrix}_exps.weight")), &[WIDTH, WIDTH, EXPERTS]);
            } else {
                file.noise(&name(&format!("{matrix}.weight")), &[WIDTH, WIDTH]);
            }
        }
        if self.family == Family::Qwen3Moe {
            file.noise(&name("ffn_gate_inp.weight"), &[WIDTH, EXPERTS]);
        }
    }
}

/// Gives the full name of one layer's tensor.
type Name<'a> = &'a dyn Fn(&str) -> String;

/// A recurrent state fades slowly, so that a stale one shows in the logits.
const DECAY: f32 = -0.01;

fn add_convolution(file: &mut NoiseFile, name: Name) {
    file.noise(&name("shortconv.conv.weight"), &[3, WIDTH])
        .noise(&name("shortconv.in_proj.weight"), &[WIDTH, 3 * WIDTH])
        .noise(&name("shortconv.out_proj.weight"), &[WIDTH, WIDTH]);
}

fn add_delta_net(file: &mut NoiseFile, name: Name) {
    file.noise(&name("attn_qkv.weight"), &[WIDTH, 3 * WIDTH])
        .noise(&name("attn_gate.weight"), &[WIDTH, WIDTH])
        .noise(&name("ssm_conv1d.weight"), &[4, 3 * WIDTH])
        .noise(&name("ssm_out.weight"), &[WIDTH, WIDTH])
        .noise(&name("ssm_beta.weight"), &[WIDTH, HEADS])
        .noise(&name("ssm_alpha.weight"), &[WIDTH, HEADS])
        .constant(&name("ssm_norm.weight"), &[HEAD], 1.0)
        .constant(&name("ssm_dt.bias"), &[HEADS], 0.0)
        .constant(&name("ssm_a"), &[HEADS], DECAY);
}

fn add_mamba(file: &mut NoiseFile, name: Name) {
    let convolved = WIDTH + 2 * HEADS * HEAD;
    file.noise(&name("ssm_in.weight"), &[WIDTH, WIDTH + convolved + HEADS])
        .noise(&name("ssm_conv1d.weight"), &[4, convolved])
        .noise(&name("ssm_out.weight"), &[WIDTH, WIDTH])
        .constant(&name("ssm_conv1d.bias"), &[convolved], 0.0)
        .constant(&name("ssm_dt.bias"), &[HEADS], 0.0)
        .constant(&name("ssm_a"), &[1, HEADS], DECAY)
        .constant(&name("ssm_d"), &[1, HEADS], 1.0)
        .constant(&name("ssm_norm.weight"), &[WIDTH / HEADS, HEADS], 1.0);
}
