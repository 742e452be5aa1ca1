//! Validates a tool's arguments under its whole schema.
//!
//! The validator's regular expressions cannot look around, and those of real tools do. So such a
//! pattern is run beforehand on the strings of the value at hand, and the validator is given the
//! outcome in its place.

use std::collections::{BTreeSet, HashMap};

use boon::{Compiler, SchemaIndex, Schemas, SchemeUrlLoader};
use fancy_regex::{Regex, RegexBuilder};
use lariat_core::schema::{Pattern, edit, modernized, without_annotations};
use serde_json::{Map, Value, json};

/// With more copies of an item than this, a pattern can outgrow the validator's size limit.
const MAX_PLAIN_COPIES: usize = 256;
const MAX_REGEX_BYTES: usize = 64 << 20;

/// Errors are the validator's words, or the regex parser's.
pub struct CallSchema {
    schema: Value,
    /// The patterns that the validator cannot run, by their source in the schema.
    own_patterns: HashMap<String, Regex>,
}

impl CallSchema {
    pub fn new(parameters: &Value) -> Result<Self, String> {
        let (mut schema, mut sources) = (without_annotations(modernized(parameters)), Vec::new());
        edit(&mut schema, |part| {
            sources.extend(part.get("pattern").and_then(Value::as_str).map(str::to_owned));
            let keyed = part.get("patternProperties").and_then(Value::as_object);
            sources.extend(keyed.into_iter().flat_map(Map::keys).cloned());
        });
        let mut own_patterns = HashMap::new();
        for source in BTreeSet::from_iter(sources) {
            let pattern = Pattern::new(&source);
            if pattern.looks_around || pattern.copies > MAX_PLAIN_COPIES {
                let regex = RegexBuilder::new(&pattern.source)
                    .delegate_size_limit(MAX_REGEX_BYTES)
                    .build()
                    .map_err(|error| format!("the pattern {source} is invalid: {error}"))?;
                own_patterns.insert(source, regex);
            }
        }
        let schema = Self { schema, own_patterns };
        schema.compile_for(&Value::Null).map(|_| schema)
    }

    pub fn check(&self, arguments: &Value) -> Result<(), String> {
        let (schemas, index) = self.compile_for(arguments)?;
        schemas.validate(arguments, index).map_err(|error| {
            error.causes.iter().map(|cause| format!("{cause:#}")).collect::<Vec<_>>().join("; ")
        })
    }

    fn compile_for(&self, value: &Value) -> Result<(Schemas, SchemaIndex), String> {
        const PLACE: &str = "tool:///parameters";
        let (mut schema, mut strings) = (self.schema.clone(), BTreeSet::new());
        collect_strings(value, &mut strings);
        edit(&mut schema, |part| self.replace_patterns(part, &strings));

        let (mut compiler, mut schemas) = (Compiler::new(), Schemas::new());
        compiler.enable_format_assertions();
        // The default loader would read any local file that a `$ref` names.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let describe = |error| format!("{error:#}");
        compiler.add_resource(PLACE, schema).map_err(describe)?;
        let index = compiler.compile(PLACE, &mut schemas).map_err(describe)?;
        Ok((schemas, index))
    }

    fn replace_patterns(&self, part: &mut Map<String, Value>, strings: &BTreeSet<&str>) {
        // A search that reaches the engine's backtracking limit counts as no match.
        let split = |regex: &Regex| -> (Vec<&str>, Vec<&str>) {
            strings.iter().partition(|text| regex.is_match(text).unwrap_or(false))
        };
        if let Some(source) = part.get("pattern").and_then(Value::as_str).map(str::to_owned) {
            match self.own_patterns.get(&source).map(split) {
                None => part["pattern"] = Pattern::new(&source).source.into(),
                Some((_, misses)) => {
                    part.shift_remove("pattern");
                    rule_out(part, &misses, format!("a string that matches {source}"));
                }
            }
        }
        if let Some(Value::Object(keyed)) = part.get_mut("patternProperties") {
            let replace = |(index, (source, inner)): (usize, (String, Value))| {
                let Some((matches, _)) = self.own_patterns.get(&source).map(split) else {
                    return (Pattern::new(&source).source, inner);
                };
                let names: String =
                    matches.iter().map(|name| format!("|{}", fancy_regex::escape(name))).collect();
                // The first choice matches nothing, and its number keeps the keys apart.
                (format!("^(?:{index}^{names})$"), inner)
            };
            *keyed = std::mem::take(keyed).into_iter().enumerate().map(replace).collect();
        }
    }
}

/// Makes `part` refuse these strings. The validator's error then says that it wanted `wanted`.
fn rule_out(part: &mut Map<String, Value>, strings: &[&str], mut wanted: String) {
    while strings.contains(&wanted.as_str()) {
        wanted.push('.');
    }
    if !strings.is_empty()
        && let Value::Array(all) = part.entry("allOf").or_insert(json!([]))
    {
        all.push(json!({ "if": { "enum": strings }, "then": { "const": wanted } }));
    }
}

/// Keys count too, since `propertyNames` and `patternProperties` apply patterns to them.
fn collect_strings<'a>(value: &'a Value, strings: &mut BTreeSet<&'a str>) {
    strings.extend(value.as_str());
    for item in value.as_array().into_iter().flatten() {
        collect_strings(item, strings);
    }
    for (key, member) in value.as_object().into_iter().flatten() {
        strings.insert(key);
        collect_strings(member, strings);
    }
}
