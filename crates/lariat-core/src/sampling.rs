//! How the next token is chosen.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::options::options;
use crate::{Error, Result, setters};

/// How the next token is chosen. A field left unset takes the value that the model file
/// recommends, or else the default named here.
///
/// ```
/// # use lariat_core as lariat;
/// let sampling = lariat::Sampling::new().temperature(0.2).logit_bias(42, f32::NEG_INFINITY);
/// assert!(sampling.validate().is_ok());
/// assert!(sampling.top_p(1.5).validate().is_err());
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sampling {
    /// From 0 (always the likeliest token) to 100. Default 0.8.
    pub temperature: Option<f32>,
    /// Keeps this many of the likeliest tokens; 0 keeps all. Default 40.
    pub top_k: Option<u32>,
    /// Keeps the likeliest tokens whose probabilities add up to this, from 0 to 1. Default 0.95.
    pub top_p: Option<f32>,
    /// Drops tokens less likely than this share of the likeliest, from 0 to 1. Default 0.05.
    pub min_p: Option<f32>,
    /// Scales down recent tokens of the reply, from 0.01 to 100. Default 1, which is off.
    pub repeat_penalty: Option<f32>,
    /// Subtracted from a logit for each recent use of its token, from -100 to 100. Default 0.
    pub frequency_penalty: Option<f32>,
    /// Subtracted once from the logit of each recent token, from -100 to 100. Default 0.
    pub presence_penalty: Option<f32>,
    /// How many of the reply's last tokens count as recent. Default 64.
    pub penalty_window: Option<u32>,
    /// Seeds the random choice. Default: a new seed for each request.
    pub seed: Option<u64>,
    /// Amounts added to the logits of token ids. Negative infinity bans a token.
    pub logit_bias: Vec<(u32, f32)>,
}

options!(Sampling {
    temperature,
    top_k,
    top_p,
    min_p,
    repeat_penalty,
    frequency_penalty,
    presence_penalty,
    penalty_window,
    seed,
    logit_bias,
});

impl Sampling {
    /// The settings for one of several replies to a prompt.
    #[doc(hidden)]
    pub fn of_choice(&self, index: usize) -> Self {
        Self { seed: self.seed.map(|seed| seed.wrapping_add(index as u64)), ..self.clone() }
    }

    /// The model's own defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Always takes the likeliest token.
    pub fn greedy() -> Self {
        Self::new().temperature(0.0)
    }

    setters! {
        temperature: f32,
        top_k: u32,
        top_p: f32,
        min_p: f32,
        repeat_penalty: f32,
        frequency_penalty: f32,
        presence_penalty: f32,
        penalty_window: u32,
        seed: u64,
    }

    /// Adds `bias` to the logit of `token`.
    #[must_use]
    pub fn logit_bias(mut self, token: u32, bias: f32) -> Self {
        self.logit_bias.push((token, bias));
        self
    }

    /// Fills unset fields from `defaults`.
    #[doc(hidden)]
    pub fn or(&self, defaults: &Self) -> Self {
        Self {
            temperature: self.temperature.or(defaults.temperature),
            top_k: self.top_k.or(defaults.top_k),
            top_p: self.top_p.or(defaults.top_p),
            min_p: self.min_p.or(defaults.min_p),
            repeat_penalty: self.repeat_penalty.or(defaults.repeat_penalty),
            frequency_penalty: self.frequency_penalty.or(defaults.frequency_penalty),
            presence_penalty: self.presence_penalty.or(defaults.presence_penalty),
            penalty_window: self.penalty_window.or(defaults.penalty_window),
            seed: self.seed.or(defaults.seed),
            logit_bias: [self.logit_bias.as_slice(), &defaults.logit_bias].concat(),
        }
    }

    /// Checks the ranges, as every request does. Useful before a long download.
    pub fn validate(&self) -> Result<()> {
        within("temperature", self.temperature, 0.0..=100.0)?;
        within("top_p", self.top_p, 0.0..=1.0)?;
        within("min_p", self.min_p, 0.0..=1.0)?;
        within("repeat_penalty", self.repeat_penalty, 0.01..=100.0)?;
        within("frequency_penalty", self.frequency_penalty, -100.0..=100.0)?;
        within("presence_penalty", self.presence_penalty, -100.0..=100.0)?;
        self.logit_bias
            .iter()
            .try_for_each(|&(_, bias)| within("logit_bias", Some(bias), f32::NEG_INFINITY..=1e6))
    }
}

fn within(field: &str, value: Option<f32>, range: RangeInclusive<f32>) -> Result<()> {
    match value {
        Some(value) if !range.contains(&value) => Err(Error::invalid(
            field,
            format!("{value} is not between {} and {}", range.start(), range.end()),
        )),
        _ => Ok(()),
    }
}
