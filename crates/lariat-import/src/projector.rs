//! The vision half of SmolVLM and Idefics3, which llama.cpp wants in a file of its own: a SigLIP
//! encoder, and one matrix from groups of its patches to the text model's embeddings.

use std::path::Path;

use lariat_core::{CancelToken, Monitor, Quantization, Result};

use crate::architecture::{Origin, PlannedTensor, QUANTIZATION_VERSION, RowOrder, smolvlm};
use crate::convert;
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::{self, Role};
use crate::weights::Weights;

const ENCODER: &str = "model.vision_model";
const CONNECTOR: &str = "model.connector";
const CHANNELS: u32 = 3;
// With these, no row is longer than the decoder's may be.
const MAX_WIDTH: u32 = 1 << 14;
const MAX_ROW: u32 = 1 << 18;
const MAX_PATCH: u32 = 256;
const MAX_SIDE: u32 = 1 << 14;
const MAX_LAYERS: u32 = 512;

/// Whether the checkpoint in `dir` is a model and a projector, which [`import_projector`] writes.
pub fn has_projector(dir: &Path) -> Result<bool> {
    Ok(Vision::read(Folder::new(dir, &CancelToken::default()))?.is_some())
}

/// As [`import`](crate::import), for a checkpoint that [has a projector](has_projector).
pub fn import_projector(
    dir: &Path,
    out: &Path,
    quantization: Quantization,
    monitor: Monitor,
) -> Result<()> {
    let folder = Folder::new(dir, monitor.cancel);
    let absent = || crate::damage::damaged(dir, "the model has no projector");
    let vision = Vision::read(folder)?.ok_or_else(absent)?;
    // llama.cpp's tools stop at 8 bits for a projector.
    let quantization =
        if quantization == Quantization::F16 { quantization } else { Quantization::Q8_0 };
    let mut metadata = vision.metadata();
    metadata.set("general.file_type", tensor_type::file_type(quantization)?);
    let tensors = Weights::index(folder)?.only(is_vision).locate(vision.tensors())?;
    convert::write(out, metadata, &tensors, quantization, monitor)
}

/// Whether a checkpoint's tensor belongs in the projector.
pub(crate) fn is_vision(name: &str) -> bool {
    name.starts_with(ENCODER) || name.starts_with(CONNECTOR)
}

struct Vision {
    width: u32,
    feed_forward: u32,
    layers: u32,
    heads: u32,
    norm_epsilon: f32,
    /// A tile's side and a patch's, in pixels.
    tile: u32,
    patch: u32,
    /// A token is a square of patches with this side.
    group: u32,
    text_width: u32,
    /// A picture is scaled to this before it is cut into tiles.
    longest_edge: u32,
    mean: [f32; 3],
    deviation: [f32; 3],
}

impl Vision {
    fn read(folder: Folder) -> Result<Option<Self>> {
        // Other kinds of checkpoint need not have the file or the key.
        let config = folder.settings_or_empty("config.json")?;
        let names: Vec<String> = config.get("architectures")?.unwrap_or_default();
        if !names.first().is_some_and(|name| smolvlm::NAMES.contains(&name.as_str())) {
            return Ok(None);
        }
        let encoder = config.require_section("vision_config")?.with_defaults([
            ("hidden_size", 1152),
            ("image_size", 224),
            ("intermediate_size", 3072),
            ("num_attention_heads", 16),
            ("num_hidden_layers", 12),
            ("patch_size", 32),
        ]);
        encoder.only("hidden_act", "gelu_pytorch_tanh")?;
        encoder.only("num_channels", CHANNELS)?;
        let tile = encoder.require_count("image_size", MAX_SIDE)?;
        let processor = image_processor(folder, tile)?;
        let size = processor.require_section("size")?;
        let vision = Self {
            width: encoder.require_count("hidden_size", MAX_WIDTH)?,
            feed_forward: encoder.require_count("intermediate_size", MAX_ROW)?,
            layers: encoder.require_count("num_hidden_layers", MAX_LAYERS)?,
            heads: encoder.require_count("num_attention_heads", MAX_WIDTH)?,
            norm_epsilon: encoder.positive("layer_norm_eps")?.unwrap_or(1e-6),
            tile,
            patch: encoder.require_count("patch_size", MAX_PATCH)?,
            group: config.count("scale_factor", MAX_PATCH)?.unwrap_or(2),
            text_width: smolvlm::text_config(&config)?.require_count("hidden_size", MAX_ROW)?,
            longest_edge: size.require_count("longest_edge", MAX_SIDE)?,
            mean: processor.require("image_mean")?,
            deviation: processor.require("image_std")?,
        };
        if !vision.width.is_multiple_of(vision.heads) {
            return Err(encoder.wrong("num_attention_heads", "it does not divide `hidden_size`"));
        }
        if !(tile / vision.patch).is_multiple_of(vision.group) || tile < vision.patch {
            return Err(config.wrong("scale_factor", "it does not divide a tile's patches"));
        }
        if vision.group.pow(2) * vision.width > MAX_ROW {
            return Err(config.wrong("scale_factor", "it is too large for `hidden_size`"));
        }
        if !vision.deviation.iter().all(|deviation| deviation.is_normal()) {
            return Err(processor.wrong("image_std", "it holds a zero or an infinity"));
        }
        Ok(Some(vision))
    }

    fn metadata(&self) -> Metadata {
        let mut metadata = Metadata::default();
        metadata.set("general.architecture", "clip");
        metadata.set("general.type", "mmproj");
        metadata.set("general.quantization_version", QUANTIZATION_VERSION);
        metadata.set("clip.projector_type", "idefics3");
        metadata.set("clip.has_vision_encoder", true);
        metadata.set("clip.use_gelu", true);
        for (key, value) in [
            ("attention.head_count", self.heads),
            ("block_count", self.layers),
            ("embedding_length", self.width),
            ("feed_forward_length", self.feed_forward),
            ("image_size", self.tile),
            ("patch_size", self.patch),
            ("preproc_image_size", self.longest_edge),
            ("projection_dim", self.text_width),
            ("projector.scale_factor", self.group),
        ] {
            metadata.set(&format!("clip.vision.{key}"), value);
        }
        metadata.set("clip.vision.attention.layer_norm_epsilon", self.norm_epsilon);
        metadata.set_array("clip.vision.image_mean", self.mean.into_iter());
        metadata.set_array("clip.vision.image_std", self.deviation.into_iter());
        metadata
    }

    fn tensors(&self) -> Vec<PlannedTensor> {
        let &Self { width, feed_forward, patch, .. } = self;
        let mut tensors = Vec::new();
        let mut add = |from: &str, to: &str, shape: &[u32], role| {
            let from = format!("{ENCODER}.{from}");
            tensors.push(stored(&from, to, "weight", shape, role));
            tensors.push(stored(&from, to, "bias", &shape[..1], Role::Vector));
        };
        let kernel = [width, CHANNELS, patch, patch];
        add("embeddings.patch_embedding", "v.patch_embd", &kernel, Role::Vector);
        for layer in 0..self.layers {
            for (from, to, shape) in [
                ("layer_norm1", "ln1", &[width][..]),
                ("layer_norm2", "ln2", &[width]),
                ("self_attn.q_proj", "attn_q", &[width, width]),
                ("self_attn.k_proj", "attn_k", &[width, width]),
                ("self_attn.v_proj", "attn_v", &[width, width]),
                ("self_attn.out_proj", "attn_out", &[width, width]),
                ("mlp.fc1", "ffn_up", &[feed_forward, width]),
                ("mlp.fc2", "ffn_down", &[width, feed_forward]),
            ] {
                let role = if shape.len() == 1 { Role::Vector } else { Role::Matrix };
                let from = format!("encoder.layers.{layer}.{from}");
                add(&from, &format!("v.blk.{layer}.{to}"), shape, role);
            }
        }
        add("post_layernorm", "v.post_ln", &[width], Role::Vector);

        let positions = format!("{ENCODER}.embeddings.position_embedding");
        let table = [(self.tile / patch).pow(2), width];
        tensors.push(stored(&positions, "v.position_embd", "weight", &table, Role::Vector));
        let projection = format!("{CONNECTOR}.modality_projection.proj");
        let matrix = [self.text_width, width * self.group.pow(2)];
        tensors.push(stored(&projection, "mm.model.fc", "weight", &matrix, Role::Matrix));
        tensors
    }
}

/// How pictures are prepared. Transformers 5 saves this inside the processor's settings.
fn image_processor(folder: Folder, tile: u32) -> Result<Settings> {
    let nested = folder.settings_or_empty("processor_config.json")?.section("image_processor")?;
    let processor = nested.map_or_else(|| folder.settings("preprocessor_config.json"), Ok)?;
    for step in ["do_image_splitting", "do_normalize", "do_rescale", "do_resize"] {
        processor.only(step, true)?;
    }
    processor.only("max_image_size", serde_json::json!({ "longest_edge": tile }))?;
    Ok(processor)
}

fn stored(from: &str, to: &str, part: &str, shape: &[u32], role: Role) -> PlannedTensor {
    let name = format!("{from}.{part}");
    PlannedTensor {
        name: format!("{to}.{part}"),
        shape: shape.iter().map(|&len| len as usize).collect(),
        role,
        origin: Origin::Stored { name, required: true, order: RowOrder::Unchanged },
    }
}
