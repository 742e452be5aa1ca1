//! `lariat inspect`: what a model's header says.

use clap::Args;
use indicatif::{HumanBytes, HumanCount};
use lariat::Runtime;
use lariat::models::{self, Description};
use serde_json::Value;

use super::pull::SourceArgs;
use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{print_fields, print_json};

type Fields = Vec<(&'static str, Option<String>)>;

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    source: SourceArgs,
}

impl Inspect {
    pub fn run(self, json: bool) -> Result {
        let model = Driver::default().wait(models::inspect(self.source.config()?))?;
        if json {
            return Ok(print_json(&model)?);
        }
        let fields = match model.runtime {
            Runtime::LiteRtLm => bundle_fields(&model),
            Runtime::Rten => voice_fields(&model),
            _ => gguf_fields(&model),
        };
        let known = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let files = model.files.iter().map(|file| ("file", file.display().to_string()));
        Ok(print_fields(&known.chain(files).collect::<Vec<_>>())?)
    }
}

fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Bool(is_so) => if *is_so { "yes" } else { "no" }.to_owned(),
        other => other.to_string(),
    }
}

fn gguf_fields(model: &Description) -> Fields {
    let key = |name: &str| model.metadata.get(name).map(text);
    let architecture = key("general.architecture").unwrap_or_default();
    let weights =
        model.weights_by_type.values().fold(0_u64, |sum, &count| sum.saturating_add(count));
    let types = (model.weights_by_type.iter())
        .map(|(kind, &count)| format!("{kind} {:.1}%", 100.0 * count as f64 / weights as f64));
    let vocabulary =
        model.metadata.get("tokenizer.ggml.tokens").map(|tokens| text(&tokens["items"]));
    let has_template = key("tokenizer.chat_template").is_some_and(|template| !template.is_empty());
    vec![
        ("name", key("general.name")),
        ("architecture", Some(architecture.clone())),
        ("parameters", Some(HumanCount(weights).to_string())),
        ("weight types", Some(types.collect::<Vec<_>>().join(", "))),
        ("size", Some(HumanBytes(model.bytes).to_string())),
        ("trained context", key(&format!("{architecture}.context_length"))),
        ("vocabulary", vocabulary),
        ("chat template", Some(text(&has_template.into()))),
        ("licence", key("general.license")),
        ("projector", model.projector.as_ref().map(|file| file.display().to_string())),
    ]
}

fn voice_fields(model: &Description) -> Fields {
    let voices = model.metadata.get("general.voices").and_then(Value::as_array);
    let names = voices.map(|names| names.iter().map(text).collect::<Vec<_>>().join(", "));
    let mut fields = gguf_fields(model);
    fields.retain(|(name, _)| !["chat template", "licence"].contains(name));
    let fact = |name: &str| model.metadata.get(name).map(text);
    fields.extend([
        ("language", fact("general.language")),
        ("voices", names.map(|names| if names.is_empty() { "none found".into() } else { names })),
        ("licence", fact("general.license").or(Some("not stated for this voice".into()))),
    ]);
    fields
}

fn bundle_fields(model: &Description) -> Fields {
    let fact = |name: &str| model.metadata.get(&format!("litertlm.{name}"));
    let mut fields = vec![
        ("format", fact("version").map(|version| format!("LiteRT-LM bundle {}", text(version)))),
        ("architecture", fact("architecture").map(text)),
        ("size", Some(HumanBytes(model.bytes).to_string())),
        ("context", fact("context_length").map(text)),
        ("vocabulary", fact("vocabulary").map(text)),
        ("chat template", fact("chat").map(text)),
        ("reasoning", fact("reasoning").map(text)),
        ("tool calls", fact("tools").map(text)),
    ];
    for section in fact("sections").and_then(Value::as_array).into_iter().flatten() {
        let bytes = HumanBytes(section["bytes"].as_u64().unwrap_or_default());
        fields.push(("section", Some(format!("{}, {bytes}", text(&section["kind"])))));
    }
    fields
}
