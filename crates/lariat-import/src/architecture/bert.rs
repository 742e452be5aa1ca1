//! BERT and XLM-R, as a sentence-transformers embedder or as a cross-encoder.

use std::collections::BTreeMap;

use lariat_core::{Error, Result};
use serde::Deserialize;

use super::encoder::{Planner, Sizes};
use super::{Origin, Plan, RowOrder};
use crate::folder::Folder;
use crate::settings::Settings;
use crate::tensor_type::{Layer, Role};
use crate::tokenizer::BertTokenizer;

pub const KNOWN: [(&str, Planner); 4] = [
    ("BertModel", |folder| plan_embedder(folder, Family::Bert)),
    ("BertForSequenceClassification", |folder| plan_cross_encoder(folder, Family::Bert)),
    ("XLMRobertaModel", |folder| plan_embedder(folder, Family::XlmRoberta)),
    ("XLMRobertaForSequenceClassification", |folder| {
        plan_cross_encoder(folder, Family::XlmRoberta)
    }),
];

/// The two compute alike, but count positions from different rows and name their heads differently.
#[derive(Clone, Copy)]
enum Family {
    Bert,
    XlmRoberta,
}

impl Family {
    /// The row of the position table that a text's first token gets, of `rows` in all.
    fn first_position(self, config: &Settings, rows: u32) -> Result<u32> {
        const KEY: &str = "pad_token_id";
        let first = match self {
            Self::Bert => 0,
            Self::XlmRoberta => config.get::<u32>(KEY)?.unwrap_or(1).saturating_add(1),
        };
        if first >= rows {
            return Err(config.wrong(KEY, format!("it leaves none of the {rows} positions")));
        }
        Ok(first)
    }
}

/// llama.cpp's numbers for them.
#[derive(Clone, Copy)]
enum Pooling {
    Mean = 1,
    First = 2,
    Last = 3,
    Rank = 4,
}

/// Each kind's name in sentence-transformers, and its flag in that library's older files.
const POOLINGS: [(&str, &str, Pooling); 3] = [
    ("mean", "pooling_mode_mean_tokens", Pooling::Mean),
    ("cls", "pooling_mode_cls_token", Pooling::First),
    ("lasttoken", "pooling_mode_lasttoken", Pooling::Last),
];
const POOLING_FOLDER: &str = "1_Pooling";
const MAX_SEGMENTS: u32 = 256;

fn plan_embedder(folder: Folder, family: Family) -> Result<Plan> {
    let config = folder.settings("config.json")?;
    let mut plan = body(folder, &config, family, "", pooling(folder)?)?;
    // Transformers builds one for every BERT, but sentence-transformers reads the tokens' states.
    plan.leave_out("pooler.");
    Ok(plan)
}

fn plan_cross_encoder(folder: Folder, family: Family) -> Result<Plan> {
    let config = folder.settings("config.json")?;
    let named = config.section("id2label")?.map(|labels| labels.keys().count());
    let labels = named.or(config.get("num_labels")?).unwrap_or(2);
    if labels != 1 {
        return Err(Error::unsupported(
            format!("importing a classifier with {labels} labels"),
            "a reranker has one",
        ));
    }
    let (prefix, dense, output) = match family {
        Family::Bert => ("bert.", "bert.pooler.dense", "classifier"),
        Family::XlmRoberta => ("roberta.", "classifier.dense", "classifier.out_proj"),
    };
    let mut plan = body(folder, &config, family, prefix, Pooling::Rank)?;
    let width = Sizes::read(&config)?.width;
    // These see one row a document, so full precision costs nothing.
    plan.copy_biased(dense, "cls", &[width, width], Role::Vector);
    plan.copy_biased(output, "cls.output", &[1, width], Role::Vector);
    // Older versions of Transformers saved a pooler that XLM-R's classifier does not use.
    plan.leave_out("roberta.pooler.");
    Ok(plan)
}

fn body(
    folder: Folder,
    config: &Settings,
    family: Family,
    prefix: &str,
    pooling: Pooling,
) -> Result<Plan> {
    config.only("hidden_act", "gelu").or_else(|_| config.only("hidden_act", "gelu_new"))?;
    config.only("position_embedding_type", "absolute")?;
    config.only("is_decoder", false)?;
    let mut sizes = Sizes::read(config)?;
    // llama.cpp counts positions from 0, so the rows before the first are left out.
    let first_position = family.first_position(config, sizes.positions)?;
    sizes.positions -= first_position;
    let Sizes { layers, width, feed_forward, positions, vocab_size, .. } = sizes;
    let tokenizer = BertTokenizer::read(folder)?;
    let segments = config.count("type_vocab_size", MAX_SEGMENTS)?.unwrap_or(2);
    let mut plan = sizes.start("bert", config.positive("layer_norm_eps")?.unwrap_or(1e-12));
    plan.metadata.set("bert.block_count", layers);
    plan.metadata.set("bert.feed_forward_length", feed_forward);
    plan.metadata.set("bert.pooling_type", pooling as u32);
    plan.metadata.set("tokenizer.ggml.token_type_count", segments);

    let table = |name: &str| format!("{prefix}embeddings.{name}");
    let (words, types) = (table("word_embeddings"), table("token_type_embeddings"));
    // llama.cpp puts every token in the first segment. So each gets a twin with the second
    // segment's vector added, and Lariat spells a document in those.
    let could_mark = matches!(pooling, Pooling::Rank) && segments > 1;
    let twins = could_mark && tokenizer.has_segments();
    if could_mark {
        plan.metadata.set("bert.second_segment_offset", if twins { vocab_size } else { 0 });
    }
    if twins {
        let (words, types) = (format!("{words}.weight"), format!("{types}.weight"));
        let origin = Origin::Segmented { words, types, segments: segments as usize };
        plan.add("token_embd.weight", &[2 * vocab_size, width], Role::Embedding, origin);
    } else {
        plan.copy_weight(&words, "token_embd", &[vocab_size, width], Role::Embedding);
        plan.copy_weight(&types, "token_types", &[segments, width], Role::Vector);
    }
    let order = RowOrder::Skipping(first_position as usize);
    let origin =
        Origin::Stored { name: table("position_embeddings.weight"), required: true, order };
    plan.add("position_embd.weight", &[positions, width], Role::Vector, origin);
    plan.copy_biased(&table("LayerNorm"), "token_embd_norm", &[width], Role::Vector);

    for index in 0..layers {
        let layer = Layer { index, count: layers };
        let value = Role::AttentionValue { layer, grouped: false };
        let modules: [(&str, &str, &[u32], Role); 8] = [
            ("attention.self.query", "attn_q", &[width, width], Role::Matrix),
            ("attention.self.key", "attn_k", &[width, width], Role::Matrix),
            ("attention.self.value", "attn_v", &[width, width], value),
            ("attention.output.dense", "attn_output", &[width, width], Role::Matrix),
            ("attention.output.LayerNorm", "attn_output_norm", &[width], Role::Vector),
            ("intermediate.dense", "ffn_up", &[feed_forward, width], Role::Matrix),
            ("output.dense", "ffn_down", &[width, feed_forward], Role::FeedForwardDown(layer)),
            ("output.LayerNorm", "layer_output_norm", &[width], Role::Vector),
        ];
        for (from, to, shape, role) in modules {
            let from = format!("{prefix}encoder.layer.{index}.{from}");
            plan.copy_biased(&from, &format!("blk.{index}.{to}"), shape, role);
        }
    }
    tokenizer.describe(folder, config, plan.vocab_size, twins, &mut plan.metadata)?;
    Ok(plan)
}

#[derive(Deserialize)]
struct Module {
    path: String,
    #[serde(rename = "type")]
    class: String,
}

/// Follows the sentence-transformers files, and refuses any step in them that would be lost.
fn pooling(folder: Folder) -> Result<Pooling> {
    let model = folder.settings_or_empty("config_sentence_transformers.json")?;
    let prompts: BTreeMap<String, Option<String>> = model.get("prompts")?.unwrap_or_default();
    let prompt =
        model.get::<String>("default_prompt_name")?.and_then(|name| prompts.get(&name)?.clone());
    if prompt.is_some_and(|prompt| !prompt.is_empty()) {
        return Err(model.refuse("default_prompt_name"));
    }
    // That library's choice for a plain checkpoint.
    let mut pooling = Pooling::Mean;
    if !folder.has("modules.json") {
        return Ok(pooling);
    }
    for Module { path, class } in folder.json::<Vec<Module>>("modules.json")? {
        match (class.rsplit('.').next(), path.as_str()) {
            (Some("Transformer"), "") | (Some("Normalize"), _) => {}
            (Some("Pooling"), POOLING_FOLDER) => {
                pooling = pooling_of(&folder.settings(&format!("{POOLING_FOLDER}/config.json"))?)?;
            }
            _ => {
                return Err(Error::unsupported(
                    format!("importing the module {class} in {path:?}"),
                    "import reads a transformer, its pooling and a final normalisation",
                ));
            }
        }
    }
    Ok(pooling)
}

fn pooling_of(settings: &Settings) -> Result<Pooling> {
    const KEY: &str = "pooling_mode";
    if let Some(mode) = settings.raw(KEY) {
        let known = POOLINGS.iter().find(|(name, ..)| mode == name);
        return known.map(|&(.., pooling)| pooling).ok_or_else(|| settings.refuse(KEY));
    }
    let is_chosen = |key: &&str| key.starts_with(KEY) && settings.raw(key) == Some(&true.into());
    let mut chosen = None;
    for key in settings.keys().filter(is_chosen) {
        // Two modes would be joined into one longer vector.
        let known = POOLINGS.iter().find(|(_, flag, _)| *flag == key).filter(|_| chosen.is_none());
        chosen = Some(known.ok_or_else(|| settings.refuse(key))?.2);
    }
    chosen.ok_or_else(|| settings.wrong(KEY, "no pooling is chosen"))
}
