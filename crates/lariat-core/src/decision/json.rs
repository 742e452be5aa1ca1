//! Reads and writes a request as System One JSON. Every mistake is reported with its path.

use serde_json::{Map, Value, json};

use super::{DecisionRequest, Question};
use crate::{Error, Result};

impl TryFrom<Value> for DecisionRequest {
    type Error = Error;

    fn try_from(request: Value) -> Result<Self> {
        let mut request = members("request", request)?;
        for key in ["files", "images"] {
            let media = take(&mut request, key);
            if !media.is_null() && media != json!([]) {
                return Err(Error::unsupported(key, "Laya models read only text"));
            }
        }
        let [_, state, questions] = fields("", request, ["model", "state", "questions"])?;
        let questions = members("questions", questions)?.into_iter().map(|(id, question)| {
            read_question(&format!("questions.{id}"), question).map(|question| (id, question))
        });
        Ok(Self { state, questions: questions.collect::<Result<_>>()? })
    }
}

fn read_question(path: &str, question: Value) -> Result<Question> {
    let [kind, instructions, criteria] = fields(
        &format!("{path}."),
        members(path, question)?,
        ["type", "instructions", "criteria"],
    )?;
    let at_criteria = format!("{path}.criteria");
    let wrong = |reason| Error::invalid(&at_criteria, reason);
    match (kind.as_str(), criteria) {
        (Some("choice"), Value::Object(options)) => {
            Ok(Question::described_choice(instructions, options))
        }
        (Some("choice"), Value::Array(labels)) => {
            let labels: Option<Vec<&str>> = labels.iter().map(Value::as_str).collect();
            Ok(Question::choice(instructions, labels.ok_or_else(|| wrong("labels are strings"))?))
        }
        (Some("choice"), _) => {
            Err(wrong("a choice needs an object that maps each option to its description or null"))
        }
        (Some("score"), Value::Array(levels)) => Ok(Question::score(instructions, levels)),
        (Some("score"), _) => Err(wrong("a score needs an array of levels, lowest first")),
        (Some("noul"), Value::Null) => Ok(Question::noul(instructions)),
        (Some("noul"), criteria) => {
            let criteria = members(&at_criteria, criteria)?.into_iter();
            let criteria = criteria.map(|(key, text)| (key.to_lowercase(), text)).collect();
            let [yes, no] = fields(&format!("{at_criteria}."), criteria, ["true", "false"])?;
            Ok(Question::described_noul(instructions, yes, no))
        }
        _ => Err(Error::invalid(format!("{path}.type"), "it must be choice, score or noul")),
    }
}

fn members(path: &str, value: Value) -> Result<Map<String, Value>> {
    match value {
        Value::Object(members) => Ok(members),
        Value::Null => Err(Error::invalid(path, "it is missing")),
        _ => Err(Error::invalid(path, "it must be an object")),
    }
}

/// The members named `known`, with null for any that is absent. Any other member is refused.
fn fields<const N: usize>(
    prefix: &str,
    mut members: Map<String, Value>,
    known: [&str; N],
) -> Result<[Value; N]> {
    let values = known.map(|key| take(&mut members, key));
    match members.keys().next() {
        None => Ok(values),
        Some(key) => Err(Error::invalid(
            format!("{prefix}{key}"),
            format!("the fields here are {}", known.join(", ")),
        )),
    }
}

fn take(members: &mut Map<String, Value>, key: &str) -> Value {
    members.remove(key).unwrap_or_default()
}

impl From<DecisionRequest> for Value {
    fn from(request: DecisionRequest) -> Self {
        let questions =
            request.questions.into_iter().map(|(id, asked)| (id, write_question(asked)));
        Self::from_iter([("state", request.state), ("questions", questions.collect())])
    }
}

fn write_question(question: Question) -> Value {
    let (kind, instructions, criteria) = match question {
        Question::Choice { instructions, options } => {
            ("choice", instructions, options.into_iter().collect())
        }
        Question::Score { instructions, levels } => ("score", instructions, levels.into()),
        Question::Noul { instructions, when_true, when_false } => {
            let described = [("true", when_true), ("false", when_false)].into_iter();
            ("noul", instructions, described.filter(|(_, text)| !text.is_null()).collect())
        }
    };
    let criteria = (kind != "noul" || criteria != json!({})).then_some(("criteria", criteria));
    [("type", kind.into()), ("instructions", instructions)].into_iter().chain(criteria).collect()
}
