//! The options of the commands that generate text.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use lariat::{Adapter, Engine, Format, TextOptions};
use serde_json::Value;

use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::input;
use crate::model_args::ModelArgs;
use crate::sampling_args::SamplingArgs;

/// What the starter's authors recommend. A model this small rambles at the usual default.
const STARTER_TEMPERATURE: f32 = 0.2;

#[derive(Args)]
pub struct TextArgs {
    /// Instructions for the model
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// The most tokens in a reply
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// End the reply at this text; may be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    stop: Vec<String>,
    /// Hold the reply to the JSON Schema in this file
    #[arg(long, value_name = "FILE", group = "format")]
    schema: Option<PathBuf>,
    /// Hold the reply to this regular expression
    #[arg(long, value_name = "PATTERN", group = "format", allow_hyphen_values = true)]
    regex: Option<String>,
    /// Hold the reply to the GBNF grammar in this file
    #[arg(long, value_name = "FILE", group = "format")]
    grammar: Option<PathBuf>,
    /// Whether the model thinks first [default: if it can]
    #[arg(long)]
    reasoning: Option<Switch>,
    /// The most tokens of thinking
    #[arg(long, value_name = "N")]
    reasoning_budget: Option<usize>,
    /// Use the Jinja chat template in this file
    #[arg(long, value_name = "FILE")]
    template: Option<PathBuf>,
    /// Give the template a variable, as JSON or plain text; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = variable)]
    template_arg: Vec<(String, Value)>,
    /// Apply a LoRA adapter; may be repeated
    #[arg(long, value_name = "SOURCE[=SCALE]")]
    lora: Vec<String>,
    /// Give the same text for the same seed, whatever is cached
    #[arg(long)]
    reproducible: bool,
    #[command(flatten)]
    sampling: SamplingArgs,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Switch {
    On,
    Off,
}

fn variable(given: &str) -> Result<(String, Value), &'static str> {
    let (name, value) = given.split_once('=').ok_or("it must be NAME=VALUE")?;
    Ok((name.into(), serde_json::from_str(value).unwrap_or_else(|_| value.into())))
}

impl TextArgs {
    /// The options, checked before any download.
    pub fn options(&self, model: &ModelArgs) -> Result<TextOptions> {
        let mut options =
            TextOptions::new().sampling(self.sampling.sampling()).reproducible(self.reproducible);
        if model.model.is_none() {
            options.sampling.temperature.get_or_insert(STARTER_TEMPERATURE);
        }
        options.max_tokens = self.max_tokens;
        options.stop.clone_from(&self.stop);
        options.format = self.format()?;
        options.reasoning = self.reasoning.map(|switch| switch == Switch::On);
        options.reasoning_budget = self.reasoning_budget;
        options.template = self.template.as_deref().map(input::read_file).transpose()?;
        options.template_args = self.template_arg.iter().cloned().collect();
        options.validate()?;
        Ok(options)
    }

    pub fn apply_adapters(&self, engine: &Engine, driver: Driver) -> Result {
        // A URL's query can end in `=` and a number too.
        let scaled = |given: &str| {
            let (source, scale) =
                given.rsplit_once('=').filter(|(source, _)| !source.contains('?'))?;
            Some(Adapter::new(source).scale(scale.parse().ok()?))
        };
        let adapters =
            self.lora.iter().map(|given| scaled(given).unwrap_or_else(|| Adapter::new(given)));
        if self.lora.is_empty() { Ok(()) } else { driver.wait(engine.set_adapters(adapters)) }
    }

    fn format(&self) -> Result<Option<Format>> {
        if let Some(file) = &self.schema {
            let not_json =
                |error| Failure::Usage(format!("{} is not JSON: {error}", file.display()));
            return Ok(Some(Format::JsonSchema(
                serde_json::from_str(&input::read_file(file)?).map_err(not_json)?,
            )));
        }
        let grammar = self.grammar.as_deref().map(input::read_file).transpose()?;
        Ok(grammar.map(Format::Gbnf).or(self.regex.clone().map(Format::Regex)))
    }
}
