//! Holds a reply to a format, or to a tool call that the caller demands.
//!
//! The runtime matches a constraint against the vocabulary's spelling of each token, in which a
//! space is `Ġ` and a line break is `Ċ`. So it fails on a literal that is not printable ASCII, and
//! lets through text that does not match. The first is refused here, and the second is caught.

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use lariat_core::schema::{edit, enforceable, walk};
use lariat_core::{Error, Format, Result, TextOptions, Tool, ToolChoice};
use regex::Regex;
use serde_json::{Map, Value, json};

use crate::ffi::Constraint;

pub enum Shape {
    Free,
    Json(Box<Schemas>, SchemaIndex),
    Matching(Regex),
    /// `{"name", "arguments"}` without the model's own markers, which a constraint cannot include.
    /// The worker checks the arguments, as it does those of every call.
    Call,
}

impl Shape {
    pub fn of(options: &TextOptions) -> Result<(Self, Option<Constraint>)> {
        let tools = options.callable_tools();
        let must_call = !tools.is_empty() && options.tool_choice != ToolChoice::Auto;
        let (shape, constraint) = match &options.format {
            None if must_call => (Self::Call, constraint("tool_choice", call_schema(&tools)?)?),
            None => return Ok((Self::Free, None)),
            Some(_) if !tools.is_empty() => {
                let reason = "LiteRT-LM would hold the calls to the format too";
                return Err(Error::unsupported("format together with tools", reason));
            }
            Some(Format::Json) => Self::json(&json!({ "type": "object" }))?,
            Some(Format::JsonSchema(source)) => Self::json(source)?,
            Some(Format::Regex(pattern)) => {
                check_pattern("format", pattern)?;
                let whole =
                    Regex::new(pattern).and_then(|_| Regex::new(&format!("^(?:{pattern})$")));
                let whole = whole.map_err(|error| Error::invalid("format", error))?;
                (Self::Matching(whole), Constraint::Regex(pattern.clone()))
            }
            Some(_) => return Err(Error::unsupported("this format", "LiteRT-LM lacks it")),
        };
        Ok((shape, Some(constraint)))
    }

    fn json(schema: &Value) -> Result<(Self, Constraint)> {
        const PLACE: &str = "format:///reply";
        let schema = enforceable(schema, true)?;
        let constraint = constraint("format", schema.clone())?;
        let (mut compiler, mut schemas) = (Compiler::new(), Box::new(Schemas::new()));
        // The default loader would read any local file that a `$ref` names.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let refuse = |error: boon::CompileError| Error::invalid("format", error);
        compiler.add_resource(PLACE, schema).map_err(refuse)?;
        let index = compiler.compile(PLACE, &mut schemas).map_err(refuse)?;
        Ok((Self::Json(schemas, index), constraint))
    }

    /// Checks a reply that the model ended by itself.
    pub fn verify(&self, text: &str) -> Result<()> {
        let holds = match self {
            Self::Free => true,
            Self::Json(schemas, index) => serde_json::from_str(text)
                .is_ok_and(|value| schemas.validate(&value, *index).is_ok()),
            Self::Call => serde_json::from_str::<Value>(text).is_ok(),
            Self::Matching(pattern) => pattern.is_match(text),
        };
        holds
            .then_some(())
            .ok_or_else(|| Error::inference("LiteRT-LM let the reply leave its format"))
    }
}

fn call_schema(tools: &[&Tool]) -> Result<Value> {
    let calls = tools.iter().enumerate().map(|(index, tool)| {
        let mut arguments = enforceable(&tool.parameters, false)?;
        arguments["type"] = "object".into();
        edit(&mut arguments, drop_unspellable);
        // A schema's references to itself must stay true now that it sits inside another.
        walk(&mut arguments, &mut String::new(), &mut |part, _| {
            if let Some(Value::String(target)) = part.get_mut("$ref")
                && let Some(rest) = target.strip_prefix('#')
            {
                *target = format!("#/anyOf/{index}/properties/arguments{rest}");
            }
            Ok(true)
        })?;
        Ok(json!({
            "type": "object",
            "properties": { "name": { "const": tool.name }, "arguments": arguments },
            "required": ["name", "arguments"],
            "additionalProperties": false,
        }))
    });
    Ok(json!({ "anyOf": calls.collect::<Result<Value>>()? }))
}

/// Leaves what the runtime cannot match to the check that every finished call gets.
fn drop_unspellable(part: &mut Map<String, Value>) {
    part.retain(|keyword, value| match (keyword.as_str(), &*value) {
        ("const" | "enum", _) => check_literal(keyword, &value.to_string()).is_ok(),
        ("pattern", Value::String(pattern)) => check_pattern(keyword, pattern).is_ok(),
        _ => true,
    });
}

fn constraint(field: &str, mut schema: Value) -> Result<Constraint> {
    walk(&mut schema, &mut String::new(), &mut |part, _| {
        for (keyword, value) in part.iter() {
            match (keyword.as_str(), value) {
                ("const" | "enum" | "required", _) => check_literal(field, &value.to_string())?,
                ("pattern", Value::String(pattern)) => check_pattern(field, pattern)?,
                ("patternProperties", Value::Object(members)) => {
                    members.keys().try_for_each(|pattern| check_pattern(field, pattern))?;
                }
                ("properties", Value::Object(members)) => {
                    members.keys().try_for_each(|name| check_literal(field, name))?;
                }
                _ => {}
            }
        }
        Ok(true)
    })?;
    // A small model that may pad its JSON can do so until the context is full.
    schema["x-guidance"] = json!({ "whitespace_flexible": false });
    Ok(Constraint::JsonSchema(schema))
}

/// The runtime aborts the process when a pattern forces the first byte of a longer character, so
/// the escapes and set operations that could name one are refused with those for white space.
fn check_pattern(field: &str, pattern: &str) -> Result<()> {
    let hazards =
        [r"\s", r"\n", r"\r", r"\t", r"\x", r"\u", r"\U", r"\p", r"\P", "&&", "~~", "--["];
    let bare = pattern.replace(r"\\", "");
    match hazards.iter().any(|hazard| bare.contains(hazard)) {
        true => Err(unenforceable(field, pattern)),
        false => check_literal(field, pattern),
    }
}

fn check_literal(field: &str, text: &str) -> Result<()> {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_graphic());
    is_plain.then_some(()).ok_or_else(|| unenforceable(field, text))
}

fn unenforceable(field: &str, text: &str) -> Error {
    let text: String = text.chars().take(80).collect();
    let reason = format!(
        "LiteRT-LM cannot enforce white space, non-ASCII text or escapes for them, as in {text}"
    );
    Error::unsupported(format!("this {field}"), reason)
}
