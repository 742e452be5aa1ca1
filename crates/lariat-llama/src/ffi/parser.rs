//! The parser that llama.cpp derives from a chat template.

use std::ffi::CString;

use llama_cpp_sys_4 as sys;
use serde_json::Value;

use super::shim;

/// Owns a `chat_shim_parser`, which is null for a format of plain text.
pub struct Parser {
    pub(super) raw: *mut sys::chat_shim_parser,
    pub(super) format: i32,
    pub(super) generation_prompt: CString,
}

/// What a reply says so far.
#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    pub reasoning: String,
    pub text: String,
    /// Each call's name and arguments.
    pub calls: Vec<(String, String)>,
}

// SAFETY: parsing only reads it, and it belongs to no thread.
unsafe impl Send for Parser {}
// SAFETY: as above.
unsafe impl Sync for Parser {}

impl Parser {
    /// Parses a reply from its start. Errors are llama.cpp's words.
    pub fn parse(&self, reply: &str, is_partial: bool) -> Result<Parsed, String> {
        let reply = shim::c_string(reply.replace('\0', "\u{FFFD}"))?;
        let params = sys::chat_shim_parse_params {
            text: reply.as_ptr(),
            parser: self.raw,
            generation_prompt: self.generation_prompt.as_ptr(),
            format: self.format,
            is_partial,
        };
        // SAFETY: every pointer outlives the call, and the shim catches exceptions.
        let buffer = shim::fill(2 * reply.count_bytes() + 1024, |buffer, size, needed| unsafe {
            sys::chat_shim_parse(&params, buffer, size, needed)
        })?;
        let message: Value = shim::json_at(&buffer, 0)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let calls =
            message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["function"]);
        Ok(Parsed {
            reasoning: text(&message["reasoning_content"]),
            text: text(&message["content"]),
            calls: calls.map(|call| (text(&call["name"]), text(&call["arguments"]))).collect(),
        })
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and null is accepted.
        unsafe { sys::chat_shim_parser_free(self.raw) }
    }
}
