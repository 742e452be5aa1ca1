//! The options that choose each token.

use clap::Args;
use lariat::Sampling;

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
