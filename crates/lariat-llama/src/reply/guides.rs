//! Compiles JSON Schemas, regular expressions, GBNF and Lariat's tool format, with llguidance.

use std::sync::{Arc, OnceLock};

use lariat_core::{CancelToken, Error, Format, Result, TextOptions, schema};
use llguidance::toktrie::{ApproximateTokEnv, InferenceCapabilities, TokEnv, TokRxInfo, TokTrie};
use llguidance::{ParserFactory, regex_to_lark};
use serde_json::{Value, json};

use super::spacing::{ITEM_SEPARATOR, KEY_SEPARATOR};
use super::{Guide, gbnf};
use crate::chat::{answer_format, generic_tools};
use crate::ffi::{TokenKind, Vocab};

/// How many parts of a refused schema are compiled alone, in search of the one at fault.
const MOST_SUSPECTS: usize = 500;

/// The compiler for one vocabulary.
pub struct Guides {
    vocab: Vocab,
    /// Each is made on first use, since that reads the whole vocabulary. To a schema a control
    /// token is no text, and to GBNF it is its spelling.
    for_schemas: OnceLock<Result<ParserFactory, String>>,
    for_gbnf: OnceLock<Result<ParserFactory, String>>,
}

impl Guides {
    pub fn new(vocab: &Vocab) -> Self {
        Self { vocab: vocab.clone(), for_schemas: OnceLock::new(), for_gbnf: OnceLock::new() }
    }

    /// A guide for text in `format`.
    pub fn for_format(&self, format: &Format, cancel: &CancelToken) -> Result<Guide> {
        if let Format::Gbnf(source) = format {
            let invalid = |cause| format!("the GBNF grammar is invalid: {cause}");
            return self.for_gbnf(source).map_err(|cause| Error::invalid("format", invalid(cause)));
        }
        self.compile(&format!("start: {}", format_rule(format)?)).map_err(|cause| match format {
            Format::JsonSchema(schema) => self.blame("format", schema, true, &cause, cancel),
            _ => Error::invalid("format", cause),
        })
    }

    pub fn for_gbnf(&self, source: &str) -> Result<Guide, String> {
        let factory = self.for_gbnf.get_or_init(|| factory(&self.vocab, true)).as_ref()?;
        let named = |spelling: &str| match self.vocab.tokenize(spelling).ok()?[..] {
            [token] => Some(token as u32),
            _ => None,
        };
        gbnf::compile(source, &named, factory)
    }

    /// A guide for a reply in Lariat's own tool format.
    pub fn for_tools(&self, options: &TextOptions, cancel: &CancelToken) -> Result<Guide> {
        let answer = answer_format(options)
            .map(|format| {
                format_rule(format).and_then(|rule| self.for_format(format, cancel).map(|_| rule))
            })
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

    fn compile(&self, lark: &str) -> Result<Guide, String> {
        let factory = self.for_schemas.get_or_init(|| factory(&self.vocab, false)).as_ref()?;
        Guide::compile(factory, lark)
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

fn factory(vocab: &Vocab, spells_controls: bool) -> Result<ParserFactory, String> {
    let spell = |token| {
        let piece = vocab.piece(token);
        let is_hidden = !spells_controls && vocab.kind(token) == TokenKind::Control;
        match is_hidden || vocab.is_end(token) || piece.is_empty() {
            true => [&[TokTrie::SPECIAL_TOKEN_MARKER], piece.as_slice()].concat(),
            false => piece,
        }
    };
    let words: Vec<_> = vocab.tokens().map(spell).collect();
    let ends: Vec<_> =
        vocab.tokens().filter(|&token| vocab.is_end(token)).map(|token| token as u32).collect();
    let end = *ends.first().ok_or("the model has no end token, which a format needs")?;
    let trie = TokTrie::from(&TokRxInfo::new(words.len() as u32, end), &words);
    let tokens: TokEnv = Arc::new(ApproximateTokEnv::new(trie.with_eos_tokens(&ends)));
    // Slices speed up wide masks at a cost up front, and a mask is only needed when the
    // model's own choice is refused, which it seldom is where much is allowed.
    ParserFactory::new(&tokens, InferenceCapabilities::default(), &[]).map_err(|it| it.to_string())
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
