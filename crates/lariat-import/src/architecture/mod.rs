//! Turns `config.json` into a [`Plan`]. To add an architecture, add a file and a row of `KNOWN`.

mod bert;
mod decoder;
pub mod encoder;
mod laya;
mod llama;
mod qwen2;
mod qwen3;
mod rope;
pub mod smolvlm;

use lariat_core::{Error, Feature, Result};

use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::Role;

type Planner = fn(&Settings) -> Result<Plan>;

const KNOWN: [(&str, Planner); 6] = [
    ("LlamaForCausalLM", llama::plan),
    ("MistralForCausalLM", llama::plan_mistral),
    ("Qwen2ForCausalLM", qwen2::plan),
    ("Qwen3ForCausalLM", qwen3::plan),
    (smolvlm::NAMES[0], smolvlm::plan),
    (smolvlm::NAMES[1], smolvlm::plan),
];

/// The revision of ggml's block layouts.
pub const QUANTIZATION_VERSION: u32 = 2;

/// What a model's GGUF file holds, apart from its tokenizer.
pub struct Plan {
    pub metadata: Metadata,
    /// In file order. A checkpoint with any other tensor is refused.
    pub tensors: Vec<PlannedTensor>,
    /// Rows of the embedding table, which may be more than the tokenizer has tokens.
    pub vocab_size: usize,
}

pub struct PlannedTensor {
    /// The name in the GGUF file.
    pub name: String,
    /// Outermost dimension first.
    pub shape: Vec<usize>,
    pub role: Role,
    pub origin: Origin,
}

pub enum Origin {
    /// Read from the checkpoint's tensor of this name.
    Stored { name: String, required: bool, order: RowOrder },
    /// Worked out from the config.
    Computed(Vec<f32>),
    /// The table `words` twice: with the first row of `types` added, then with the second.
    Segmented { words: String, types: String, segments: usize },
    /// Not for the file. The planned name is a prefix of the checkpoint's tensors to pass over.
    Unused,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RowOrder {
    Unchanged,
    /// The two halves of each head are zipped together. Transformers rotates row `i` with row
    /// `i + head_dim / 2`, while llama.cpp's Llama rotates neighbours.
    Interleaved {
        head_dim: usize,
    },
    /// The checkpoint has this many more rows at the start, which are left out.
    Skipping(usize),
}

impl RowOrder {
    /// The shape in the checkpoint of a tensor that has `shape` in the output.
    pub fn source_shape(self, shape: &[usize]) -> Vec<usize> {
        let mut shape = shape.to_vec();
        if let (Self::Skipping(skipped), Some(rows)) = (self, shape.first_mut()) {
            *rows += skipped;
        }
        shape
    }

    /// The checkpoint's row that becomes `row` of the output.
    pub fn source_of(self, row: usize) -> usize {
        match self {
            Self::Unchanged => row,
            Self::Skipping(skipped) => skipped + row,
            Self::Interleaved { head_dim } => {
                let in_head = row % head_dim;
                row - in_head + in_head % 2 * (head_dim / 2) + in_head / 2
            }
        }
    }
}

pub fn plan(config: &Settings, generation: &Settings) -> Result<Plan> {
    let planner = planner(config)?;
    refuse_quantized(config)?;
    // Transformers' own classes ignore keys that they do not know. A repository's code may not.
    if config.section("auto_map")?.is_some_and(|code| code.mentions("AutoModelForCausalLM")) {
        return Err(config.refuse("auto_map"));
    }
    let mut plan = planner(config)?;
    describe_file(&mut plan.metadata);
    describe_sampling(generation, &mut plan.metadata)?;
    Ok(plan)
}

fn describe_file(metadata: &mut Metadata) {
    metadata.set("general.type", "model");
    metadata.set("general.quantization_version", QUANTIZATION_VERSION);
}

/// The planner for the checkpoint in `folder`, if it is an encoder.
pub fn encoder(folder: Folder) -> Result<Option<(Feature, encoder::Planner)>> {
    if folder.has(laya::SETTINGS) {
        return Ok(Some((Feature::Decide, laya::plan)));
    }
    let names: Vec<String> = folder.settings("config.json")?.require("architectures")?;
    let known =
        bert::KNOWN.iter().find(|(known, _)| names.first().is_some_and(|name| name == known));
    let job = |name: &str| {
        if name.ends_with("Classification") { Feature::Rerank } else { Feature::Embed }
    };
    Ok(known.map(|&(name, planner)| (job(name), planner)))
}

fn planner(config: &Settings) -> Result<Planner> {
    let names: Vec<String> = config.require("architectures")?;
    let name = names.first().ok_or_else(|| config.wrong("architectures", "the list is empty"))?;
    let known = KNOWN.iter().find(|(known, _)| known == name);
    known.map(|&(_, planner)| planner).ok_or_else(|| {
        let known = KNOWN.map(|(name, _)| name).join(", ");
        let encoders = bert::KNOWN.map(|(name, _)| name).join(", ");
        let known = format!("{known}, {encoders} and Laya");
        Error::unsupported(
            format!("importing the architecture {name}"),
            format!("use a GGUF build of this model; import reads {known}"),
        )
    })
}

fn refuse_quantized(config: &Settings) -> Result<()> {
    // MLX writes the second key.
    for key in ["quantization_config", "quantization"] {
        if let Some(scheme) = config.raw(key) {
            let method = scheme["quant_method"].as_str().unwrap_or(key);
            return Err(Error::unsupported(
                format!("importing a quantized checkpoint ({method})"),
                "use the F32, F16 or BF16 original, or a GGUF build",
            ));
        }
    }
    Ok(())
}

/// Keeps the sampling settings that the model's makers recommend.
fn describe_sampling(generation: &Settings, metadata: &mut Metadata) -> Result<()> {
    if let Some(top_k) = generation.get::<i32>("top_k")? {
        metadata.set("general.sampling.top_k", top_k);
    }
    for (setting, key) in [
        ("temperature", "general.sampling.temp"),
        ("top_p", "general.sampling.top_p"),
        ("min_p", "general.sampling.min_p"),
        ("repetition_penalty", "general.sampling.penalty_repeat"),
    ] {
        if let Some(value) = generation.get::<f32>(setting)? {
            metadata.set(key, value);
        }
    }
    Ok(())
}
