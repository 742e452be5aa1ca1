//! `lariat inspect`: what a model's header says.

use clap::Args;
use indicatif::{HumanBytes, HumanCount};
use lariat::models;
use serde_json::Value;

use super::pull::SourceArgs;
use crate::driver::Driver;
use crate::failure::Result;
use crate::output::{print_fields, print_json};

#[derive(Args)]
pub struct Inspect {
    #[command(flatten)]
    source: SourceArgs,
}

impl Inspect {
    pub fn run(self, json: bool) -> Result {
        let model = Driver::default().wait(models::inspect(self.source))?;
        if json {
            return Ok(print_json(&model)?);
        }
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let key = |name: &str| model.metadata.get(name).map(text);
        let architecture = key("general.architecture").unwrap_or_default();
        let weights =
            model.weights_by_type.values().fold(0_u64, |sum, &count| sum.saturating_add(count));
        let types = (model.weights_by_type.iter())
            .map(|(kind, &count)| format!("{kind} {:.1}%", 100.0 * count as f64 / weights as f64));
        let vocabulary =
            model.metadata.get("tokenizer.ggml.tokens").map(|tokens| text(&tokens["items"]));
        let has_template =
            key("tokenizer.chat_template").is_some_and(|template| !template.is_empty());

        let fields = [
            ("name", key("general.name")),
            ("architecture", Some(architecture.clone())),
            ("parameters", Some(HumanCount(weights).to_string())),
            ("weight types", Some(types.collect::<Vec<_>>().join(", "))),
            ("size", Some(HumanBytes(model.bytes).to_string())),
            ("trained context", key(&format!("{architecture}.context_length"))),
            ("vocabulary", vocabulary),
            ("chat template", Some(if has_template { "yes" } else { "no" }.to_owned())),
            ("licence", key("general.license")),
            ("projector", model.projector.as_ref().map(|file| file.display().to_string())),
        ];
        let known = fields.into_iter().filter_map(|(name, value)| Some((name, value?)));
        let files = model.files.iter().map(|file| ("file", file.display().to_string()));
        Ok(print_fields(&known.chain(files).collect::<Vec<_>>())?)
    }
}
