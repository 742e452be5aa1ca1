//! Reads and writes a request as System One JSON. Every mistake is reported with its path.

use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::request::{DecisionRequest, Question};
use crate::json::{Fields, Unrepeated};
use crate::{Error, Result};

impl TryFrom<Unrepeated> for DecisionRequest {
    type Error = Error;

    fn try_from(request: Unrepeated) -> Result<Self> {
        request.checked()?.try_into()
    }
}

impl TryFrom<Value> for DecisionRequest {
    type Error = Error;

    fn try_from(request: Value) -> Result<Self> {
        let mut request: Fields =
            Fields::new(Fields::<Error>::at("request".into(), request)?.take_rest());
        for media in ["files", "images"] {
            request.only(media, &[json!([])], "Laya models read only text")?;
        }
        request.accept(&["model"]);
        let (state, questions) = (request.value("state"), request.require_object("questions"));
        request.finish()?;
        let questions = questions?.take_rest().into_iter().map(|(id, question)| {
            let question = read_question(Fields::at(format!("questions.{id}"), question)?)?;
            Ok((id, question))
        });
        Ok(Self { state: state.unwrap_or_default(), questions: questions.collect::<Result<_>>()? })
    }
}

fn read_question(mut question: Fields) -> Result<Question> {
    let [kind, instructions, criteria] =
        ["type", "instructions", "criteria"].map(|name| question.value(name).unwrap_or_default());
    let (at_type, at_criteria) = (question.path("type"), question.path("criteria"));
    question.finish()?;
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
            // Python writes the keys as True and False.
            let given = Fields::<Error>::at(at_criteria.clone(), criteria)?.take_rest().into_iter();
            let given = given.map(|(key, text)| (key.to_lowercase(), text)).collect();
            let mut criteria: Fields = Fields::at(at_criteria, given)?;
            let [yes, no] = ["true", "false"].map(|name| criteria.value(name).unwrap_or_default());
            criteria.finish().map(|()| Question::described_noul(instructions, yes, no))
        }
        _ => Err(Error::invalid(at_type, "it must be choice, score or noul")),
    }
}

impl DecisionRequest {
    /// The JSON Schema of a request's `questions`.
    #[doc(hidden)]
    pub fn questions_schema(_: &mut SchemaGenerator) -> Schema {
        let question = |kind: &str, criteria: Value, required: &[&str]| {
            json!({
                "type": "object",
                "properties": { "type": { "const": kind }, "instructions": true, "criteria": criteria },
                "required": ([&["type", "instructions"], required].concat()),
                "additionalProperties": false,
            })
        };
        let options = json!({ "type": ["object", "array"], "items": { "type": "string" } });
        let meanings = json!({ "type": "object", "properties": { "true": true, "false": true } });
        json_schema!({
            "description": "Each question, under the id of its answer.",
            "type": "object",
            "additionalProperties": {
                "title": "Question",
                "oneOf": [
                    question("choice", options, &["criteria"]),
                    question("score", json!({ "type": "array" }), &["criteria"]),
                    question("noul", meanings, &[]),
                ],
            },
        })
    }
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
