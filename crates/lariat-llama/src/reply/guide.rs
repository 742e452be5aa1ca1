//! Compiles JSON Schemas, regular expressions and Lariat's tool format, with llguidance.

use std::sync::Arc;

use lariat_core::{CancelToken, Error, Format, Result, TextOptions, schema};
use llguidance::api::TopLevelGrammar;
use llguidance::toktrie::{ApproximateTokEnv, InferenceCapabilities, TokEnv, TokRxInfo, TokTrie};
use llguidance::{Matcher, ParserFactory, regex_to_lark};
use serde_json::{Value, json};

use super::guide_errors::cause_of;
use super::spacing::{ITEM_SEPARATOR, KEY_SEPARATOR};
use crate::chat::{answer_format, generic_tools};
use crate::ffi::{TokenKind, Vocab};

/// How many parts of a refused schema are compiled alone, in search of the one at fault.
const MOST_SUSPECTS: usize = 500;

/// The compiler for one vocabulary.
pub struct Guides(ParserFactory);

impl Guides {
    pub fn new(vocab: &Vocab) -> Result<Self> {
        let spell = |token| match vocab.kind(token) == TokenKind::Control || vocab.is_end(token) {
            true => [&[TokTrie::SPECIAL_TOKEN_MARKER], vocab.piece(token).as_slice()].concat(),
            false => vocab.piece(token),
        };
        let words: Vec<_> = vocab.tokens().map(spell).collect();
        let ends: Vec<_> =
            vocab.tokens().filter(|&token| vocab.is_end(token)).map(|token| token as u32).collect();
        let end = *ends
            .first()
            .ok_or_else(|| Error::unsupported("format", "the model has no end token"))?;
        let trie =
            TokTrie::from(&TokRxInfo::new(words.len() as u32, end), &words).with_eos_tokens(&ends);
        let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie));
        // Slices speed up wide masks at a cost up front, and a mask is only needed when the
        // model's own choice is refused, which it seldom is where much is allowed.
        let mut factory = ParserFactory::new(&tokens, InferenceCapabilities::default(), &[])
            .map_err(Error::model)?;
        factory.quiet().limits_mut().verbose_errors = false;
        factory.limits_mut().precompute_large_lexemes = false;
        Ok(Self(factory))
    }

    /// A matcher for text in `format`.
    pub fn for_format(&self, format: &Format, cancel: &CancelToken) -> Result<Matcher> {
        self.compile(&format!("start: {}", format_rule(format)?)).map_err(|cause| match format {
            Format::JsonSchema(schema) => self.blame("format", schema, true, &cause, cancel),
            _ => Error::invalid("format", cause),
        })
    }

    /// A matcher for a reply in Lariat's own tool format.
    pub fn for_tools(&self, options: &TextOptions, cancel: &CancelToken) -> Result<Matcher> {
        let answer = answer_format(options)
            .map(|format| self.for_format(format, cancel).and_then(|_| format_rule(format)))
            .transpose()?;
        let mut arguments = Vec::new();
        for tool in options.callable_tools() {
            cancel.check()?;
            let mut parameters = tool.parameters.clone();
            parameters["type"] = "object".into();
            let mut rule = schema_rule(&parameters, false)?;
            if self.compile(&format!("start: {rule}")).is_err() {
                drop_value_limits(&mut parameters);
                rule = schema_rule(&parameters, false)?;
                self.compile(&format!("start: {rule}")).map_err(|cause| {
                    let index = options
                        .tools
                        .iter()
                        .position(|listed| listed.name == tool.name)
                        .unwrap_or_default();
                    let field = format!("tools[{index}].parameters");
                    self.blame(&field, &parameters, false, &cause, cancel)
                })?;
            }
            arguments.push(rule);
        }
        self.compile(&generic_tools::grammar(options, &arguments, answer))
            .map_err(|cause| Error::invalid("tools", cause))
    }

    fn compile(&self, lark: &str) -> Result<Matcher, String> {
        let grammar = TopLevelGrammar::from_lark(lark.to_owned());
        let compile = std::panic::AssertUnwindSafe(|| self.0.create_parser(grammar));
        let matcher = Matcher::new(llguidance::panic_utils::catch_unwind(compile));
        matcher.get_error().map_or(Ok(matcher), |error| Err(cause_of(&error)))
    }

    /// The compiler does not say where a schema fails, so this finds its deepest part that fails
    /// alone for the same reason.
    fn blame(
        &self,
        field: &str,
        whole: &Value,
        strict: bool,
        cause: &str,
        cancel: &CancelToken,
    ) -> Error {
        let (mut blamed, mut tried) = ("#".to_owned(), 0);
        let searched = schema::walk(&mut whole.clone(), &mut "#".into(), &mut |part, path| {
            tried += 1;
            if tried > MOST_SUSPECTS || !path.starts_with(&blamed) {
                return Ok(false);
            }
            cancel.check()?;
            let mut alone = Value::Object(part.clone());
            for (keyword, definitions) in ["$defs", "definitions"]
                .iter()
                .filter_map(|keyword| Some((keyword, whole.get(keyword)?)))
            {
                alone[keyword] = definitions.clone();
            }
            let fails = self
                .compile(&format!("start: {}", schema_rule(&alone, strict)?))
                .is_err_and(|other| other == cause);
            if fails {
                path.clone_into(&mut blamed);
            }
            Ok(fails)
        });
        searched.err().unwrap_or_else(|| {
            Error::invalid(field, format!("{blamed} cannot be enforced: {cause}"))
        })
    }
}

fn format_rule(format: &Format) -> Result<String> {
    match format {
        Format::Json => schema_rule(&json!({ "type": "object" }), true),
        Format::JsonSchema(schema) => schema_rule(schema, true),
        Format::Regex(pattern) if pattern.is_empty() => {
            Err(Error::invalid("format", "the regular expression is empty"))
        }
        Format::Regex(pattern) => Ok(format!("/{}/", regex_to_lark(pattern, "d"))),
        _ => Err(Error::unsupported(
            "a GBNF format with tools",
            "give a schema or a regular expression instead",
        )),
    }
}

/// The compiler refuses some of these, alone or together. A call is checked against them afterwards.
fn drop_value_limits(parameters: &mut Value) {
    const LIMITS: [&str; 5] = ["pattern", "format", "multipleOf", "minLength", "maxLength"];
    schema::edit(parameters, |part| {
        part.retain(|keyword, _| !LIMITS.contains(&keyword.as_str()));
        if part.shift_remove("patternProperties").is_some() {
            part.shift_remove("additionalProperties");
        }
    });
}

fn schema_rule(schema: &Value, strict: bool) -> Result<String> {
    let mut schema = schema::enforceable(schema, strict)?;
    schema["x-guidance"] = json!({ "item_separator": ITEM_SEPARATOR, "key_separator": KEY_SEPARATOR, "whitespace_flexible": false, "lenient": !strict });
    Ok(format!("%json {schema}"))
}
