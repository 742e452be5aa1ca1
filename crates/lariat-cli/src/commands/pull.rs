//! `lariat pull`: download and import ahead of use.

use clap::Args;
use lariat::{ModelConfig, Quantization, models};
use serde_json::json;

use crate::driver::Driver;
use crate::failure::Result;
use crate::model_names;
use crate::output::{print_json, print_line};

#[derive(Args)]
pub struct Pull {
    #[command(flatten)]
    source: SourceArgs,
}

/// A model named by an argument, or with `-m` as in the other commands.
#[derive(Args)]
pub struct SourceArgs {
    /// A path, an https:// URL, or hf://owner/repo[@revision][/file or :QUANT]
    #[arg(required_unless_present = "model")]
    source: Option<String>,
    /// The same as SOURCE
    #[arg(short, long, value_name = "SOURCE", conflicts_with = "source")]
    model: Option<String>,
    /// How to import a safetensors model: Q8_0, F16 or Q4_K_M [default: Q8_0]
    #[arg(long, value_name = "TYPE")]
    quantization: Option<Quantization>,
}

impl SourceArgs {
    pub fn config(self) -> Result<ModelConfig> {
        let source = model_names::expand(&self.source.or(self.model).unwrap_or_default())?;
        let mut config = ModelConfig::new(source);
        config.quantization = self.quantization;
        Ok(config)
    }
}

impl Pull {
    pub fn run(self, json: bool) -> Result {
        let files = Driver::default().wait(models::pull(self.source.config()?))?;
        if json {
            return Ok(print_json(&json!({ "files": files }))?);
        }
        Ok(files.iter().try_for_each(|file| print_line(file.display()))?)
    }
}
