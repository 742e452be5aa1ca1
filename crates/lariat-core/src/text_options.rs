//! The options of a chat or completion request.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use serde_json::{Map, Value};

use crate::limits::{at_most, json_size};
use crate::options::options;
use crate::{Error, Feature, Format, Result, Sampling, Tool, ToolChoice, setters, tool};

const MAX_STOPS: usize = 64;
const MAX_STOP_BYTES: usize = 1024;
const MAX_TOP_LOGPROBS: usize = 100;
const MAX_TEMPLATE_BYTES: usize = 1 << 20;
const MAX_TEMPLATE_ARGS: usize = 1024;
const MAX_SALT_BYTES: usize = 1024;

/// The options of a chat or completion request.
///
/// ```
/// # use lariat_core as lariat;
/// use lariat::{Sampling, TextOptions};
///
/// let options = TextOptions::new().max_tokens(200).stop("\n\n").sampling(Sampling::new().seed(7));
/// let json = r#"{"max_tokens": 200, "stop": ["\n\n"], "sampling": {"seed": 7}}"#;
/// assert_eq!(serde_json::from_str::<TextOptions>(json).unwrap(), options);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct TextOptions {
    /// How tokens are chosen.
    pub sampling: Sampling,
    /// The most tokens to generate. Default: until the model stops or the context is full.
    pub max_tokens: Option<usize>,
    /// Strings that end the reply and are left out of it: up to 64, of 1 to 1,024 bytes.
    pub stop: Vec<String>,
    /// Chat only: when the conversation does not fit, drop its oldest whole turns instead of
    /// failing. System messages and the last turn stay, and the reply says how many went.
    pub trim: bool,
    /// A shape that the text must have. The model is not shown it, so ask for it in words too.
    pub format: Option<Format>,
    /// Reports each token's probability, with this many of the likeliest tokens: up to 100. A
    /// reply fails once it has more than 1,048,576 probabilities in all.
    pub logprobs: Option<usize>,
    /// Makes the same seed, or none, give the same text whatever else is cached or running.
    /// The request reuses no cache and shares no pass, so it is slower.
    pub reproducible: bool,
    /// Whether to draft tokens from text that repeats, and check the draft in one pass. It
    /// changes the speed, and not the distribution of replies. Default: where it pays.
    pub speculation: Option<bool>,
    /// Chat only: what the model may call. Up to 512 tools, of 1 MiB in all.
    pub tools: Vec<Tool>,
    /// Chat only: whether it must call one.
    pub tool_choice: ToolChoice,
    /// Chat only: whether one reply may hold several calls. Default: if the model's format allows.
    pub parallel_tool_calls: Option<bool>,
    /// Chat only: whether the model thinks before it answers. Default: if it can.
    pub reasoning: Option<bool>,
    /// Chat only: the most tokens of thinking, after which the model is made to answer.
    pub reasoning_budget: Option<usize>,
    /// Chat only: the Jinja source of a template to use instead of the model's. Up to 1 MiB.
    pub template: Option<String>,
    /// Chat only: more variables for the template, such as `reasoning_effort`. Up to 1,024, of 1 MiB in all.
    pub template_args: Map<String, Value>,
    /// Chat only: carry on the last message, which is the assistant's, instead of starting a new
    /// turn. The reply is the continuation alone, and a format applies to the two together.
    pub continue_final_message: bool,
    /// Shares cached prompts only with requests that have the same salt, so that clients cannot
    /// learn each other's prompts from `cached_tokens` or from speed. 1 to 1,024 bytes.
    pub cache_salt: Option<String>,
}

options!(TextOptions {
    max_tokens,
    stop,
    trim,
    format,
    logprobs,
    reproducible,
    speculation,
    tools,
    tool_choice,
    parallel_tool_calls,
    reasoning,
    reasoning_budget,
    template,
    template_args,
    continue_final_message,
    cache_salt,
} including sampling: Sampling);

impl TextOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        sampling: Sampling,
        max_tokens: usize,
        trim: bool,
        format: Format,
        logprobs: usize,
        reproducible: bool,
        speculation: bool,
        tool_choice: ToolChoice,
        parallel_tool_calls: bool,
        reasoning: bool,
        reasoning_budget: usize,
        continue_final_message: bool,
    }

    /// Adds a tool.
    #[must_use]
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Sets [`template`](field@Self::template).
    #[must_use]
    pub fn template(self, source: impl Into<String>) -> Self {
        Self { template: Some(source.into()), ..self }
    }

    /// Sets [`cache_salt`](field@Self::cache_salt).
    #[must_use]
    pub fn cache_salt(self, salt: impl Into<String>) -> Self {
        Self { cache_salt: Some(salt.into()), ..self }
    }

    /// Adds a variable for the template.
    #[must_use]
    pub fn template_arg(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.template_args.insert(name.into(), value.into());
        self
    }

    /// Adds a stop string.
    #[must_use]
    pub fn stop(mut self, stop: impl Into<String>) -> Self {
        self.stop.push(stop.into());
        self
    }

    /// Checks what can be checked without a model, as every request does.
    pub fn validate(&self) -> Result<()> {
        self.sampling.validate()?;
        if self.max_tokens == Some(0) {
            return Err(Error::invalid("max_tokens", "it must be at least 1"));
        }
        if self.stop.len() > MAX_STOPS {
            return Err(Error::invalid("stop", format!("there are more than {MAX_STOPS} strings")));
        }
        if self.stop.iter().any(|stop| stop.is_empty() || stop.len() > MAX_STOP_BYTES) {
            return Err(Error::invalid(
                "stop",
                format!("each string must have 1 to {MAX_STOP_BYTES} bytes"),
            ));
        }
        if self.reproducible && self.speculation == Some(true) {
            return Err(Error::invalid(
                "speculation",
                "it depends on timing, so it cannot be reproducible",
            ));
        }
        if self.continue_final_message
            && matches!(self.tool_choice, ToolChoice::Required | ToolChoice::Named(_))
        {
            return Err(Error::invalid(
                "continue_final_message",
                "it cannot be combined with a tool_choice that forces a call",
            ));
        }
        if self.template.as_ref().is_some_and(|source| source.trim().is_empty()) {
            return Err(Error::invalid("template", "it is empty"));
        }
        at_most("logprobs", self.logprobs.unwrap_or(0), MAX_TOP_LOGPROBS, "tokens")?;
        at_most(
            "template",
            self.template.as_ref().map_or(0, String::len),
            MAX_TEMPLATE_BYTES,
            "bytes",
        )?;
        if self.cache_salt.as_ref().is_some_and(|salt| !(1..=MAX_SALT_BYTES).contains(&salt.len()))
        {
            let reason = format!("it must have 1 to {MAX_SALT_BYTES} bytes");
            return Err(Error::invalid("cache_salt", reason));
        }
        at_most("template_args", self.template_args.len(), MAX_TEMPLATE_ARGS, "variables")?;
        let arguments = self
            .template_args
            .iter()
            .map(|(name, value)| Ok(name.len() + json_size("template_args", value)?));
        at_most("template_args", arguments.sum::<Result<_>>()?, MAX_TEMPLATE_BYTES, "bytes")?;
        self.format.as_ref().map_or(Ok(()), Format::validate)?;
        tool::validate(&self.tools, &self.tool_choice)
    }

    /// The tools that the model may call in this request.
    #[doc(hidden)]
    pub fn callable_tools(&self) -> Vec<&Tool> {
        let is_callable = |tool: &&Tool| match &self.tool_choice {
            ToolChoice::None => false,
            ToolChoice::Named(name) => tool.name == *name,
            ToolChoice::Auto | ToolChoice::Required => true,
        };
        self.tools.iter().filter(is_callable).collect()
    }

    /// Roughly the bytes that a template or a grammar has to read.
    pub(crate) fn bytes(&self) -> usize {
        let (schema, source) = match &self.format {
            Some(Format::JsonSchema(schema)) => (Some(schema), self.template.as_ref()),
            Some(Format::Gbnf(source) | Format::Regex(source)) => (None, Some(source)),
            _ => (None, self.template.as_ref()),
        };
        let values = self.tools.iter().map(|tool| &tool.parameters);
        let values = values.chain(self.template_args.values()).chain(schema);
        let of_values: usize = values.filter_map(|value| json_size("", value).ok()).sum();
        let descriptions: usize = self.tools.iter().map(|tool| tool.description.len()).sum();
        of_values + descriptions + source.map_or(0, String::len)
    }

    pub(crate) fn features(&self) -> impl Iterator<Item = Feature> {
        // Whether a template of the caller's own can reason is known only once it is compiled.
        let reasons = self.reasoning == Some(true) && self.template.is_none();
        let switches = [
            (!self.tools.is_empty(), Feature::Tools),
            (reasons, Feature::Reasoning),
            (self.reasoning_budget.is_some(), Feature::ReasoningBudget),
            (self.logprobs.is_some(), Feature::Logprobs),
            (self.reproducible, Feature::Reproducible),
            (self.speculation == Some(true), Feature::Speculation),
        ];
        let wanted = switches.into_iter().filter_map(|(is_on, feature)| is_on.then_some(feature));
        wanted.chain(self.format.as_ref().map(Format::feature))
    }

    /// The name of an option that is set and has no meaning outside a chat.
    pub(crate) fn chat_only(&self) -> Option<&'static str> {
        let options = [
            (self.trim, "trim"),
            (!self.tools.is_empty(), "tools"),
            (self.parallel_tool_calls.is_some(), "parallel_tool_calls"),
            (self.reasoning.is_some(), "reasoning"),
            (self.reasoning_budget.is_some(), "reasoning_budget"),
            (self.template.is_some(), "template"),
            (!self.template_args.is_empty(), "template_args"),
            (self.continue_final_message, "continue_final_message"),
        ];
        options.into_iter().find_map(|(is_set, name)| is_set.then_some(name))
    }
}
