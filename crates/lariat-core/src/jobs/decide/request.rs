//! A state, and the questions to answer about it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Unrepeated;
use crate::limits::{at_most, json_size};
use crate::{Error, MAX_TEXT_BYTES, Result};

const MAX_QUESTIONS: usize = 1024;
/// The most that Laya models are trained on.
const MAX_OPTIONS: usize = 255;

/// Questions about a text or a JSON value. Each is answered independently of the others.
///
/// It serializes as a System One request, and `try_from` reads one with a typed error. A `model`
/// field is accepted there and not kept, because an engine has one model. Deserializing refuses
/// a name that appears twice in one object, which a `Value` can no longer show.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Unrepeated", into = "Value")]
#[non_exhaustive]
pub struct DecisionRequest {
    /// What the questions are about. Anything but a string is read as JSON text.
    pub state: Value,
    /// Up to 1,024 questions, each under an id of its own.
    pub questions: Vec<(String, Question)>,
}

/// One question. Instructions and descriptions are strings, or any JSON that reads well.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Question {
    /// Which of some options fits.
    #[non_exhaustive]
    Choice {
        /// What is asked.
        instructions: Value,
        /// Up to 255 labels, each with its description or null.
        options: Vec<(String, Value)>,
    },
    /// Where on a scale the state lies.
    #[non_exhaustive]
    Score {
        /// What is asked.
        instructions: Value,
        /// The descriptions of up to 255 levels, lowest first.
        levels: Vec<Value>,
    },
    /// Whether a statement holds.
    #[non_exhaustive]
    Noul {
        /// What is asked.
        instructions: Value,
        /// What true means, or null.
        when_true: Value,
        /// What false means, or null.
        when_false: Value,
    },
}

impl DecisionRequest {
    /// A request about `state`, with no questions yet.
    pub fn new(state: impl Into<Value>) -> Self {
        Self { state: state.into(), questions: Vec::new() }
    }

    /// Adds a question, whose answer will be found under `id`.
    #[must_use]
    pub fn ask(mut self, id: impl Into<String>, question: Question) -> Self {
        self.questions.push((id.into(), question));
        self
    }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        if self.state.is_null() {
            return Err(Error::invalid("state", "it is missing"));
        }
        let mut bytes = json_size("state", &self.state)?;
        at_most("state", bytes, MAX_TEXT_BYTES, "bytes")?;
        check_count("questions", self.questions.len(), MAX_QUESTIONS, "questions")?;
        check_names("questions", &self.questions)?;
        for (id, question) in &self.questions {
            bytes += id.len() + question.checked_size(&format!("questions.{id}"))?;
        }
        at_most("questions", bytes, MAX_TEXT_BYTES, "bytes, with the state,")
    }
}

impl Question {
    /// A choice among labels that explain themselves.
    pub fn choice(
        instructions: impl Into<Value>,
        labels: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::described_choice(instructions, labels.into_iter().map(|label| (label, Value::Null)))
    }

    /// A choice among labels, each with a description.
    pub fn described_choice(
        instructions: impl Into<Value>,
        options: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        let options = options.into_iter().map(|(label, text)| (label.into(), text.into()));
        Self::Choice { instructions: instructions.into(), options: options.collect() }
    }

    /// A scale of levels, lowest first.
    pub fn score(
        instructions: impl Into<Value>,
        levels: impl IntoIterator<Item = impl Into<Value>>,
    ) -> Self {
        let levels = levels.into_iter().map(Into::into).collect();
        Self::Score { instructions: instructions.into(), levels }
    }

    /// A yes-or-no question.
    pub fn noul(instructions: impl Into<Value>) -> Self {
        Self::described_noul(instructions, Value::Null, Value::Null)
    }

    /// A yes-or-no question, with what each answer means.
    pub fn described_noul(
        instructions: impl Into<Value>,
        when_true: impl Into<Value>,
        when_false: impl Into<Value>,
    ) -> Self {
        Self::Noul {
            instructions: instructions.into(),
            when_true: when_true.into(),
            when_false: when_false.into(),
        }
    }

    /// What is asked.
    pub fn instructions(&self) -> &Value {
        match self {
            Self::Choice { instructions, .. }
            | Self::Score { instructions, .. }
            | Self::Noul { instructions, .. } => instructions,
        }
    }

    /// Roughly the bytes of a question that can be answered. Any other is refused as `field`.
    fn checked_size(&self, field: &str) -> Result<usize> {
        let (asked, criteria) = (format!("{field}.instructions"), format!("{field}.criteria"));
        let is_empty = match self.instructions() {
            Value::Null => true,
            Value::String(text) => text.trim().is_empty(),
            Value::Array(items) => items.is_empty(),
            Value::Object(members) => members.is_empty(),
            Value::Bool(_) | Value::Number(_) => false,
        };
        if is_empty {
            return Err(Error::invalid(asked, "they are missing or empty"));
        }
        let size = |description| json_size(&criteria, description);
        let described: Result<usize> = match self {
            Self::Choice { options, .. } => {
                check_count(&criteria, options.len(), MAX_OPTIONS, "options")?;
                check_names(&criteria, options)?;
                options.iter().map(|(label, text)| Ok(label.len() + size(text)?)).sum()
            }
            Self::Score { levels, .. } => {
                check_count(&criteria, levels.len(), MAX_OPTIONS, "levels")?;
                if let Some(level) = levels.iter().position(Value::is_null) {
                    return Err(Error::invalid(&criteria, format!("level {level} is null")));
                }
                levels.iter().map(size).sum()
            }
            Self::Noul { when_true, when_false, .. } => Ok(size(when_true)? + size(when_false)?),
        };
        Ok(json_size(&asked, self.instructions())? + described?)
    }
}

fn check_count(field: &str, count: usize, most: usize, unit: &str) -> Result<()> {
    if count == 0 {
        return Err(Error::invalid(field, format!("there are no {unit}")));
    }
    at_most(field, count, most, unit)
}

/// Names become the keys of the answer, so each must be one of a kind.
fn check_names<T>(field: &str, named: &[(String, T)]) -> Result<()> {
    let mut seen = HashSet::new();
    for (name, _) in named {
        if name.trim().is_empty() {
            return Err(Error::invalid(field, "a name is empty"));
        }
        if !seen.insert(name) {
            return Err(Error::invalid(field, format!("{name:?} appears twice")));
        }
    }
    Ok(())
}
