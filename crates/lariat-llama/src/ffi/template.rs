//! A compiled chat template.

use std::ptr::NonNull;
use std::sync::Arc;

use llama_cpp_sys_4 as sys;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::shim::{self, json_at, text_at};
use super::{Model, Parser};

/// Owns a `chat_shim_templates`, which copies what it needs from the model. Errors are the
/// template engine's words.
pub struct Template(NonNull<sys::chat_shim_templates>);

/// What a template renders. Messages and tools have OpenAI's shape.
#[derive(Default, Clone)]
pub struct TemplateInput {
    pub messages: Value,
    pub tools: Vec<Value>,
    pub must_call: bool,
    pub parallel_calls: bool,
    pub thinking: bool,
    pub arguments: Map<String, Value>,
    /// Leaves out the start of the model's next turn.
    pub finished: bool,
}

impl TemplateInput {
    /// The shortest one, for trying a template out.
    pub fn sample() -> Self {
        Self {
            messages: serde_json::json!([{ "role": "user", "content": "?" }]),
            thinking: true,
            ..Self::default()
        }
    }
}

/// A conversation as the model should read it, and how to read the reply.
pub struct Rendered {
    /// The prompt. The template's leading BOS is left out where the tokenizer adds one.
    pub prompt: String,
    /// The end of the prompt, which starts the model's turn.
    pub generation_prompt: String,
    /// Strings that end a reply in this format.
    pub stops: Vec<String>,
    /// The control tokens that the parser must see.
    pub preserved: Vec<String>,
    /// The GBNF of tool calls, or empty.
    pub grammar: String,
    /// Patterns that start the grammar. With none, it covers the whole turn.
    pub triggers: Vec<String>,
    pub thinks: bool,
    pub thought_start: String,
    pub thought_ends: Vec<String>,
    pub parser: Arc<Parser>,
}

#[derive(Deserialize)]
struct PromptPart {
    text: String,
}

#[derive(Deserialize)]
struct Trigger {
    r#type: String,
    value: String,
}

/// llama.cpp rethrows a syntax error as its base class, whose message is only the class's name.
fn compile_error() -> String {
    match shim::last_error() {
        cause if cause == "std::exception" => "it has a Jinja syntax error".into(),
        cause => cause,
    }
}

// SAFETY: rendering takes the template as const, and llama-server shares one between threads.
unsafe impl Send for Template {}
// SAFETY: as above.
unsafe impl Sync for Template {}

impl Template {
    /// Compiles the model's own template.
    pub fn new(model: &Model) -> Result<Self, String> {
        Self::from_source(model, "")
    }

    /// Compiles Jinja source, with the model's special tokens.
    pub fn from_source(model: &Model, source: &str) -> Result<Self, String> {
        let source = shim::c_string(source)?;
        // SAFETY: the model and the source are live, and the shim catches exceptions.
        let raw = unsafe { sys::chat_shim_templates_init(model.raw(), source.as_ptr()) };
        NonNull::new(raw).map(Self).ok_or_else(compile_error)
    }

    /// What llama.cpp found the template to do, as `supports_tools` and the like.
    pub fn capabilities(&self) -> Result<Value, String> {
        // SAFETY: the template is live, and the shim catches exceptions.
        let buffer = shim::fill(1024, |buffer, size, needed| unsafe {
            sys::chat_shim_templates_get_caps(self.0.as_ptr(), buffer, size, needed)
        })?;
        json_at(&buffer, 0)
    }

    /// Renders OpenAI-shaped messages, ready for the model's reply.
    pub fn render(&self, messages: &Value, thinking: bool) -> Result<Rendered, String> {
        self.apply(&TemplateInput {
            messages: messages.clone(),
            thinking,
            ..TemplateInput::default()
        })
    }

    pub fn apply(&self, input: &TemplateInput) -> Result<Rendered, String> {
        let messages = shim::c_string(input.messages.to_string())?;
        let tools = shim::c_string(Value::from(input.tools.clone()).to_string())?;
        // The shim unwraps strings before it parses each argument as JSON.
        let arguments: Value =
            input.arguments.iter().map(|(name, value)| (name, value.to_string())).collect();
        let arguments = shim::c_string(arguments.to_string())?;
        // SAFETY: both structs are plain C data, for which zero means null, false or the default.
        let (mut params, mut result): (sys::chat_shim_apply_params, sys::chat_shim_apply_result) =
            unsafe { std::mem::zeroed() };
        params.messages_json = messages.as_ptr();
        params.tools_json = tools.as_ptr();
        params.template_kwargs_json = arguments.as_ptr();
        params.tool_choice =
            if input.must_call { sys::CHAT_SHIM_TOOL_CHOICE_REQUIRED as i32 } else { 0 };
        params.parallel_tool_calls = input.parallel_calls;
        params.reasoning_format = sys::CHAT_SHIM_REASONING_DEEPSEEK as i32;
        params.add_generation_prompt = !input.finished;
        params.use_jinja = true;
        params.enable_thinking = input.thinking;

        let guess = 3 * messages.count_bytes() + 12 * tools.count_bytes() + 65_536;
        // SAFETY: every pointer outlives the call, and the shim catches exceptions.
        let buffer = shim::fill(guess, |buffer, size, needed| unsafe {
            sys::chat_shim_templates_apply(
                self.0.as_ptr(),
                &params,
                &mut result,
                buffer,
                size,
                needed,
            )
        })?;
        let generation_prompt = text_at(&buffer, result.generation_prompt_off);
        let parser = Parser {
            raw: result.parser,
            format: result.format,
            generation_prompt: shim::c_string(generation_prompt.as_str()).unwrap_or_default(),
        };

        // The flat prompt would end at a NUL in a message, so it is joined from its JSON parts.
        let parts: Vec<PromptPart> = json_at(&buffer, result.prompt_parts_off)?;
        let triggers: Vec<Trigger> = json_at(&buffer, result.grammar_triggers_off)?;
        Ok(Rendered {
            prompt: parts.into_iter().map(|part| part.text).collect(),
            generation_prompt,
            stops: json_at(&buffer, result.additional_stops_off)?,
            preserved: json_at(&buffer, result.preserved_tokens_off)?,
            grammar: text_at(&buffer, result.grammar_off),
            triggers: triggers
                .iter()
                .filter(|_| result.grammar_lazy)
                .map(Trigger::pattern)
                .collect(),
            thinks: result.supports_thinking,
            thought_start: text_at(&buffer, result.thinking_start_tag_off),
            thought_ends: json_at(&buffer, result.thinking_end_tags_off)?,
            parser: Arc::new(parser),
        })
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::chat_shim_templates_free(self.0.as_ptr()) }
    }
}

impl Trigger {
    /// A word becomes a pattern too, so that it counts however the model spells it in tokens.
    fn pattern(&self) -> String {
        let escape = |character: char| {
            r"\^$.|?*+()[]{}".contains(character).then_some('\\').into_iter().chain([character])
        };
        match self.r#type.as_str() {
            "pattern" => self.value.clone(),
            "pattern_full" => format!("^(?:{})$", self.value),
            _ => self.value.chars().flat_map(escape).collect(),
        }
    }
}
