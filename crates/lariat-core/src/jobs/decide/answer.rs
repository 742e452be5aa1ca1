//! The answers to a request's questions.

use std::collections::HashMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The answers to a [`DecisionRequest`](super::DecisionRequest). It serializes as a System One
/// response.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Decisions {
    /// The name of the model that answered.
    pub model: String,
    /// Each question's id and answer, in the order asked.
    #[serde(with = "ordered_map")]
    #[schemars(with = "HashMap<String, Answer>")]
    pub answers: Vec<(String, Answer)>,
    /// What the model read, and what it did not.
    pub usage: DecisionUsage,
}

impl Decisions {
    /// The answer to the question asked under `id`.
    pub fn get(&self, id: &str) -> Option<&Answer> {
        self.answers.iter().find(|(asked, _)| asked == id).map(|(_, answer)| answer)
    }
}

/// The answer to the [`Question`](super::Question) of the same name.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Answer {
    /// One of the options.
    #[non_exhaustive]
    Choice {
        /// The likeliest label.
        choice: String,
        /// Each label with its probability, in the order asked.
        #[serde(with = "ordered_map")]
        #[schemars(with = "HashMap<String, f64>")]
        probabilities: Vec<(String, f64)>,
        /// 0 when all options are equally likely, and 1 when one is certain.
        confidence: f64,
    },
    /// A place on the scale.
    #[non_exhaustive]
    Score {
        /// The expected level, counted from 0. It can lie between two.
        score: f64,
        /// The description of each level.
        #[serde(with = "numbered_map")]
        #[schemars(with = "HashMap<String, String>")]
        legend: Vec<String>,
        /// The probability of each level.
        #[serde(with = "numbered_map")]
        #[schemars(with = "HashMap<String, f64>")]
        probabilities: Vec<f64>,
        /// 0 when all levels are equally likely, and 1 when one is certain.
        confidence: f64,
    },
    /// Yes or no.
    #[non_exhaustive]
    Noul {
        /// The probability of yes.
        noul: f64,
    },
}

impl Answer {
    /// The `confidence` of a choice or a score. For a noul, the probability of the likelier side.
    pub fn confidence(&self) -> f64 {
        match *self {
            Self::Choice { confidence, .. } | Self::Score { confidence, .. } => confidence,
            Self::Noul { noul } => noul.max(1.0 - noul),
        }
    }
}

// Non-exhaustive variants cannot be written outside this crate.
#[doc(hidden)]
impl Answer {
    pub fn of_choice(labels: Vec<String>, probabilities: Vec<f64>) -> Self {
        let confidence = concentration(&probabilities);
        let probabilities: Vec<_> = labels.into_iter().zip(probabilities).collect();
        // Of equals, `min_by` keeps the first.
        let best = probabilities.iter().min_by(|a, b| b.1.total_cmp(&a.1));
        let choice = best.map(|(label, _)| label.clone()).unwrap_or_default();
        Self::Choice { choice, probabilities, confidence }
    }

    pub fn of_score(legend: Vec<String>, probabilities: Vec<f64>) -> Self {
        let score = probabilities.iter().enumerate().map(|(level, p)| level as f64 * p).sum();
        Self::Score { score, legend, confidence: concentration(&probabilities), probabilities }
    }

    pub fn of_noul(noul: f64) -> Self {
        Self::Noul { noul }
    }
}

/// One minus the entropy, as a share of the most that there could be.
fn concentration(probabilities: &[f64]) -> f64 {
    if probabilities.len() < 2 {
        return 1.0;
    }
    let entropy: f64 = probabilities.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum();
    (1.0 - entropy / (probabilities.len() as f64).ln()).clamp(0.0, 1.0)
}

/// The tokens of a request for decisions.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DecisionUsage {
    /// The tokens that the model read, which include the state once for each question.
    pub input_tokens: usize,
    /// Always 0.
    pub output_tokens: usize,
    /// The ids of the questions that saw only part of the state. Left out of JSON when empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub truncated_questions: Vec<String>,
    /// The ids of the questions whose instructions or options were cut to the model's budget.
    /// Left out of JSON when empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shortened_questions: Vec<String>,
}

/// Pairs as a map that keeps their order.
mod ordered_map {
    use serde::de::{DeserializeOwned, Error};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};
    use serde_json::{Map, Value};

    pub fn serialize<T: Serialize, S: Serializer>(
        pairs: &[(String, T)],
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.collect_map(pairs.iter().map(|(key, value)| (key, value)))
    }

    pub fn deserialize<'de, T: DeserializeOwned, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<(String, T)>, D::Error> {
        let pairs = Map::<String, Value>::deserialize(from)?.into_iter();
        pairs.map(|(key, value)| Ok((key, T::deserialize(value).map_err(Error::custom)?))).collect()
    }
}

/// A list as a map from "0", "1" and so on.
mod numbered_map {
    use std::collections::HashMap;

    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<T: Serialize, S: Serializer>(items: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(items.iter().enumerate().map(|(index, item)| (index.to_string(), item)))
    }

    pub fn deserialize<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        let mut items = HashMap::<String, T>::deserialize(from)?;
        let levels = (0..items.len()).map(|index| items.remove(&index.to_string()));
        levels.collect::<Option<_>>().ok_or_else(|| Error::custom("levels must count up from 0"))
    }
}
