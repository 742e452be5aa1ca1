//! A compiled chat template.

use std::ptr::NonNull;

use llama_cpp_sys_4 as sys;
use serde::Deserialize;
use serde_json::Value;

use super::{Model, shim};

/// Owns a `chat_shim_templates`, which copies what it needs from the model.
pub struct Template(NonNull<sys::chat_shim_templates>);

/// A conversation as the model should read it.
pub struct Rendered {
    /// The prompt. The template's leading BOS is left out where the tokenizer adds one.
    pub prompt: String,
    /// Strings that end a reply in this format.
    pub stops: Vec<String>,
}

#[derive(Deserialize)]
struct PromptPart {
    text: String,
}

impl Template {
    /// Compiles the model's own template. Errors are the template engine's words.
    pub fn new(model: &Model) -> Result<Self, String> {
        // SAFETY: the model is live, and the shim catches exceptions.
        let raw = unsafe { sys::chat_shim_templates_init(model.raw(), std::ptr::null()) };
        NonNull::new(raw).map(Self).ok_or_else(shim::last_error)
    }

    /// Renders OpenAI-shaped messages, ready for the model's reply.
    pub fn render(&self, messages: &Value, thinking: bool) -> Result<Rendered, String> {
        let messages = shim::c_string(messages.to_string())?;
        // SAFETY: both structs are plain C data, for which zero means null, false or the default.
        let (mut params, mut result): (sys::chat_shim_apply_params, sys::chat_shim_apply_result) =
            unsafe { std::mem::zeroed() };
        params.messages_json = messages.as_ptr();
        params.add_generation_prompt = true;
        params.use_jinja = true;
        params.enable_thinking = thinking;

        // SAFETY: every pointer outlives the call, and the shim catches exceptions.
        let buffer =
            shim::fill(3 * messages.count_bytes() + 65_536, |buffer, size, needed| unsafe {
                sys::chat_shim_templates_apply(
                    self.0.as_ptr(),
                    &params,
                    &mut result,
                    buffer,
                    size,
                    needed,
                )
            })?;
        // SAFETY: a successful call hands over its parser, or null.
        unsafe { sys::chat_shim_parser_free(result.parser) };

        // The flat prompt would end at a NUL in a message, so it is joined from its JSON parts.
        let parts: Vec<PromptPart> = json_at(&buffer, result.prompt_parts_off)?;
        Ok(Rendered {
            prompt: parts.into_iter().map(|part| part.text).collect(),
            stops: json_at(&buffer, result.additional_stops_off)?,
        })
    }
}

impl Drop for Template {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::chat_shim_templates_free(self.0.as_ptr()) }
    }
}

fn json_at<T: serde::de::DeserializeOwned>(buffer: &[u8], offset: usize) -> Result<T, String> {
    serde_json::from_str(&shim::text_at(buffer, offset)).map_err(|error| error.to_string())
}
