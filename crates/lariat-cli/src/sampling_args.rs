//! The options that shape generation.

use clap::Args;
use lariat::{Sampling, TextOptions};

use crate::failure::Result;
use crate::model_args::ModelArgs;

/// What the starter's authors recommend. A model this small rambles at the usual default.
const STARTER_TEMPERATURE: f32 = 0.2;

#[derive(Args)]
#[command(next_help_heading = "Sampling options")]
pub struct SamplingArgs {
    /// Randomness; 0 always takes the likeliest token
    #[arg(long, allow_negative_numbers = true)]
    temperature: Option<f32>,
    /// Keep this many of the likeliest tokens; 0 keeps all
    #[arg(long)]
    top_k: Option<u32>,
    /// Keep the likeliest tokens that add up to this probability
    #[arg(long)]
    top_p: Option<f32>,
    /// Drop tokens less likely than this share of the likeliest
    #[arg(long)]
    min_p: Option<f32>,
    /// Scale down recent tokens; 1 is off
    #[arg(long)]
    repeat_penalty: Option<f32>,
    /// Lower a token's logit by this for each recent use
    #[arg(long, allow_negative_numbers = true)]
    frequency_penalty: Option<f32>,
    /// Lower each recent token's logit by this
    #[arg(long, allow_negative_numbers = true)]
    presence_penalty: Option<f32>,
    /// Seed the random choices [default: a new seed each time]
    #[arg(long)]
    seed: Option<u64>,
}

impl SamplingArgs {
    pub fn sampling(&self) -> Sampling {
        let mut sampling = Sampling::new();
        sampling.temperature = self.temperature;
        sampling.top_k = self.top_k;
        sampling.top_p = self.top_p;
        sampling.min_p = self.min_p;
        sampling.repeat_penalty = self.repeat_penalty;
        sampling.frequency_penalty = self.frequency_penalty;
        sampling.presence_penalty = self.presence_penalty;
        sampling.seed = self.seed;
        sampling
    }
}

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
    #[command(flatten)]
    sampling: SamplingArgs,
}

impl TextArgs {
    /// The options, checked before any download.
    pub fn options(&self, model: &ModelArgs) -> Result<TextOptions> {
        let mut options = TextOptions::new().sampling(self.sampling.sampling());
        if model.model.is_none() {
            options.sampling.temperature.get_or_insert(STARTER_TEMPERATURE);
        }
        options.max_tokens = self.max_tokens;
        options.stop.clone_from(&self.stop);
        options.validate()?;
        Ok(options)
    }
}
