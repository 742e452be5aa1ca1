//! Reads the options of chats and completions, under OpenAI's names and llama-server's.

use lariat::{Feature, Format, TextOptions};
use serde_json::json;

use super::{Fields, sampling};
use crate::error::{ApiError, FieldNames, Result};
use crate::record::Record;

const MAX_CHOICES: usize = 128;

/// What chats and completions have in common.
pub struct TextRequest {
    pub options: TextOptions,
    pub names: FieldNames,
    /// `n`: the replies to each prompt.
    pub choices: usize,
    pub stream: bool,
    pub include_usage: bool,
    /// The field that asks for thinking from a model that can, and for nothing from any other.
    thinking_field: Option<&'static str>,
}

impl TextRequest {
    pub fn read(request: &mut Fields) -> Result<Self> {
        let (mut options, mut names) = (TextOptions::new(), FieldNames::default());
        options.sampling = sampling::read(request)?;
        options.stop = request.strings("stop")?.unwrap_or_default();
        if let Some((name, count)) = request.take_any(&[
            "max_completion_tokens",
            "max_tokens",
            "max_output_tokens",
            "n_predict",
        ])? {
            options.max_tokens = limit(name, count)?;
            names.add("max_tokens", name);
        }
        let format = format(request)?;
        // That mode is the only one that reuses no cache.
        let uncached = request.take("cache_prompt")? == Some(false);
        options.reproducible = request.flag("reproducible")? || uncached;
        names.add(Feature::Reproducible, if uncached { "cache_prompt" } else { "reproducible" });
        options.cache_salt = request.take("cache_salt")?;
        request.only("ignore_eos", &[json!(false)], "ban the end token with logit_bias instead")?;

        let choices = request.take("n")?.unwrap_or(1);
        if !(1..=MAX_CHOICES).contains(&choices) {
            return Err(
                request.invalid("n", format!("{choices} is not between 1 and {MAX_CHOICES}"))
            );
        }
        let mut include_usage = false;
        if let Some(mut stream_options) = request.object("stream_options")? {
            include_usage = stream_options.flag("include_usage")?;
            stream_options.accept(&["include_obfuscation"]);
            stream_options.finish()?;
        }
        // These are about llama-server's slots and reports.
        request.accept(&["id_slot", "n_keep", "return_progress", "timings_per_token"]);
        request.only("n_probs", &[json!(0)], "use logprobs")?;
        let stream = request.flag("stream")?;
        let mut text =
            Self { options, names, choices, stream, include_usage, thinking_field: None };
        format.map_or(Ok(()), |(name, format)| text.set_format(name, format)).map(|()| text)
    }

    /// For a chat in an API that has one reply, so that it can use the same options.
    pub fn read_single(request: &mut Fields) -> Result<Self> {
        request.only("n", &[json!(1)], "this API has one reply")?;
        let mut text = Self::read(request)?;
        text.read_reasoning(request).map(|()| text)
    }

    pub fn set_format(&mut self, field: &str, format: Format) -> Result {
        if self.options.format.replace(format).is_some() {
            return Err(ApiError::invalid(field, "the request has another format too"));
        }
        self.names.add("format", field);
        [Feature::JsonSchema, Feature::Regex, Feature::Gbnf]
            .iter()
            .for_each(|it| self.names.add(it, field));
        Ok(())
    }

    /// Lets the model think, for up to `budget` tokens.
    pub fn think(&mut self, field: &'static str, budget: Option<usize>) {
        self.options.reasoning = Some(true);
        self.options.reasoning_budget = self.options.reasoning_budget.or(budget);
        self.thinking_field = Some(field);
        [Feature::Reasoning, Feature::ReasoningBudget]
            .iter()
            .for_each(|it| self.names.add(it, field));
    }

    /// Coding tools and agents allow thinking whatever the model, and cannot be told not to.
    pub fn drop_impossible_thinking(&mut self, can_think: bool) {
        if let Some(field) = self.thinking_field.filter(|_| !can_think) {
            (self.options.reasoning, self.options.reasoning_budget) = (None, None);
            Record::current().note_ignored(field);
        }
    }

    /// Refuses what is wrong whatever the model, before one is loaded for it.
    pub fn validate(&self) -> Result {
        self.options.validate().map_err(|error| ApiError::from_library(&error, &self.names))
    }

    /// The options of a chat that steer its template and its thinking.
    pub fn read_reasoning(&mut self, request: &mut Fields) -> Result {
        let Self { options, names, .. } = self;
        names.add("template_args", "chat_template_kwargs");
        options.template_args = request.take("chat_template_kwargs")?.unwrap_or_default();
        if let Some(switch) = options.template_args.shift_remove("enable_thinking") {
            let name = "chat_template_kwargs.enable_thinking";
            options.reasoning = Some(
                switch
                    .as_bool()
                    .ok_or_else(|| ApiError::invalid(name, "it must be true or false"))?,
            );
            names.add(Feature::Reasoning, name);
        }
        let budget_names =
            ["reasoning_budget", "reasoning_budget_tokens", "thinking_budget_tokens"];
        let budget = request.take_any(&budget_names)?;
        if let Some((name, tokens)) = budget {
            options.reasoning_budget = limit(name, tokens)?;
            names.add(Feature::ReasoningBudget, name);
        }

        let Some(effort) = request.take::<String>("reasoning_effort")? else { return Ok(()) };
        let tokens = budget_of("reasoning_effort", &effort)?;
        let thinks = effort != "none";
        if options.reasoning.replace(thinks) == Some(!thinks) {
            return Err(request.invalid("reasoning_effort", "it contradicts enable_thinking"));
        }
        if budget.is_none() {
            options.reasoning_budget = tokens;
        }
        if thinks {
            options.template_args.entry("reasoning_effort").or_insert(effort.into());
        }
        [Feature::Reasoning, Feature::ReasoningBudget]
            .iter()
            .for_each(|feature| names.add(feature, "reasoning_effort"));
        Ok(())
    }
}

/// llama-server's clients write -1 for no limit.
fn limit(name: &str, count: i64) -> Result<Option<usize>> {
    let count = (count != -1).then(|| usize::try_from(count));
    count.transpose().map_err(|_| ApiError::invalid(name, "it is negative"))
}

/// The one format that is given, with the name of its field.
fn format(request: &mut Fields) -> Result<Option<(&'static str, Format)>> {
    let formats = [
        (
            "response_format",
            request.object("response_format")?.map(response_format).transpose()?.flatten(),
        ),
        ("json_schema", request.value("json_schema").map(Format::JsonSchema)),
        (
            "grammar",
            request.take("grammar")?.filter(|source: &String| !source.is_empty()).map(Format::Gbnf),
        ),
        ("regex", request.take("regex")?.map(Format::Regex)),
    ];
    let mut given = formats.into_iter().filter_map(|(name, format)| Some((name, format?)));
    match (given.next(), given.next()) {
        (Some((first, _)), Some((second, _))) => {
            Err(request.invalid(second, format!("it cannot be combined with {first}")))
        }
        (format, _) => Ok(format),
    }
}

fn response_format(mut fields: Fields) -> Result<Option<Format>> {
    let format = match fields.require::<String>("type")?.as_str() {
        "text" => None,
        "json_object" => Some(fields.value("schema").map_or(Format::Json, Format::JsonSchema)),
        "json_schema" => {
            let mut named = fields.require_object("json_schema")?;
            let schema = named_schema(&mut named)?;
            named.finish().map(|()| Some(schema))?
        }
        other => {
            return Err(fields.unsupported(
                "type",
                format!("{other:?} is not text, json_object or json_schema"),
            ));
        }
    };
    fields.finish().map(|()| format)
}

pub fn named_schema(fields: &mut Fields) -> Result<Format> {
    // A schema is always enforced, and the model is not shown it or its labels.
    fields.flag("strict")?;
    fields.accept(&["name", "description"]);
    fields.require("schema").map(Format::JsonSchema)
}

/// Few templates read a reasoning effort, so it is a budget of tokens too.
pub fn budget_of(field: &str, effort: &str) -> Result<Option<usize>> {
    match effort {
        "minimal" => Ok(Some(128)),
        "low" => Ok(Some(1024)),
        "medium" => Ok(Some(4096)),
        "none" | "high" | "xhigh" | "max" => Ok(None),
        _ => Err(ApiError::invalid(field, format!("{effort:?} is not a known level"))),
    }
}
