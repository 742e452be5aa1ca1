//! Reads a reply's bytes as reasoning, text and tool calls, and streams what is certain of each.

use std::sync::Arc;

use lariat_core::{
    Error, Event, FinishReason, Reply, Result, TextOptions, TextStream, ToolCall, ToolCallDelta,
};

use super::Channel;
use crate::chat::{Prefill, STAND_IN, answer_format, generic_tools, must_call};
use crate::ffi::{Parsed, Parser};

/// A parse reads the whole reply, so a long one is parsed only when it has grown by this share.
const PARSES_PER_DOUBLING: usize = 1024;

/// How the answer is written.
#[derive(Clone)]
pub enum Syntax {
    Plain,
    /// In Lariat's own tool format.
    GenericTools,
    /// In the template's format.
    Native(Arc<Parser>),
}

type Emit<'a> = &'a dyn Fn(Event);

#[derive(Clone)]
pub struct Reader {
    pub reply: Reply,
    /// Whether a space at the start only parts the reply from its prompt, as after "Assistant:".
    pub drops_first_space: bool,
    syntax: Syntax,
    tools: Vec<String>,
    must_call: bool,
    has_format: bool,
    /// Ends at the format's own stop strings.
    answer: TextStream,
    written: String,
    parsed_bytes: usize,
    /// Ends at the caller's stop strings, which apply to text only.
    text: TextStream,
    text_so_far: String,
    thought: TextStream,
    thought_so_far: String,
    /// The bytes at the start of the reasoning that come from the prompt, and are no part of the reply.
    prompted_reasoning: usize,
}

impl Reader {
    pub fn new(
        syntax: Syntax,
        options: &TextOptions,
        stops: Vec<String>,
        thought_ends: Vec<String>,
    ) -> Self {
        Self {
            reply: Reply::default(),
            drops_first_space: false,
            syntax,
            tools: options.callable_tools().iter().map(|tool| tool.name.clone()).collect(),
            must_call: must_call(options),
            has_format: answer_format(options).is_some(),
            answer: TextStream::new(stops.into_iter().filter(|stop| !stop.is_empty()).collect()),
            written: String::new(),
            parsed_bytes: 0,
            text: TextStream::new(options.stop.clone()),
            text_so_far: String::new(),
            thought: TextStream::new(thought_ends),
            thought_so_far: String::new(),
            prompted_reasoning: 0,
        }
    }

    /// Starts in the middle of the text or the thought that the prompt ends with.
    pub fn resume(&mut self, prefill: &Prefill) {
        self.drops_first_space = false;
        match (&self.syntax, &prefill.parsed) {
            (Syntax::Native(_), Some(parsed)) => {
                self.written = prefill.markup.clone() + STAND_IN;
                self.text_so_far.clone_from(&parsed.text);
                self.thought_so_far = parsed.reasoning.trim().into();
            }
            _ if prefill.text.is_empty() => self.thought_so_far = STAND_IN.into(),
            _ => (self.written, self.text_so_far) = (STAND_IN.into(), STAND_IN.into()),
        }
        self.reply.reasoning.clone_from(&self.thought_so_far);
        self.prompted_reasoning = self.thought_so_far.len();
    }

    /// Whether a stop string was reached.
    pub fn stopped(&self) -> bool {
        self.answer.stopped() || self.text.stopped()
    }

    pub fn push(&mut self, bytes: &[u8], channel: Channel, emit: Emit) -> Result<()> {
        match channel {
            Channel::Markup => Ok(()),
            Channel::Thought => {
                let thought = std::mem::take(&mut self.thought_so_far) + &self.thought.push(bytes);
                self.show_reasoning(&thought, emit);
                self.thought_so_far = thought;
                Ok(())
            }
            Channel::Answer => {
                let more = self.answer.push(bytes);
                self.read(&more, None, emit)
            }
        }
    }

    /// Releases what was held back, and returns the reply.
    pub fn finish(&mut self, reason: FinishReason, emit: Emit) -> Result<Reply> {
        let is_cut = reason != FinishReason::Stop || self.text.stopped();
        let more = self.answer.finish();
        self.read(&more, Some(is_cut), emit)?;
        let held = self.text.finish();
        self.show_text(held, emit);

        let mut reply = std::mem::take(&mut self.reply);
        (reply.finish_reason, reply.stop_string) = (reason, self.text.stop_string());
        reply.reasoning.drain(..self.prompted_reasoning);
        if is_cut {
            reply.tool_calls.clear();
        } else if !reply.tool_calls.is_empty() {
            reply.finish_reason = FinishReason::ToolCalls;
        } else if self.must_call {
            return Err(Error::inference(
                "the model ended without the tool call that was required",
            ));
        }
        Ok(reply)
    }

    /// `ending` is given for the last bytes, and says whether a limit cut the reply short.
    fn read(&mut self, more: &str, ending: Option<bool>, emit: Emit) -> Result<()> {
        if matches!(self.syntax, Syntax::Plain) {
            let text = self.text.push(more.as_bytes());
            self.show_text(text, emit);
            return Ok(());
        }
        self.written += more;
        if ending.is_none()
            && self.written.len() <= self.parsed_bytes + self.parsed_bytes / PARSES_PER_DOUBLING
        {
            return Ok(());
        }
        self.parsed_bytes = self.written.len();
        let is_whole = ending == Some(false);
        let parsed = match &self.syntax {
            Syntax::Native(parser) => parser.parse(&self.written, !is_whole),
            _ => Ok(generic_tools::parse(&self.written, ending.is_none(), self.has_format)),
        };
        match parsed {
            Ok(parsed) if is_whole => self
                .catch_up(&parsed, true, true, emit)
                .ok_or_else(|| self.malformed("its parts changed meaning")),
            Ok(parsed) => self.catch_up(&parsed, ending.is_some(), false, emit).map_or(Ok(()), Ok),
            Err(cause) if ending.is_some() => Err(self.malformed(&cause)),
            Err(_) => Ok(()),
        }
    }

    /// Streams what `parsed` adds. `None` if it contradicts what was sent.
    fn catch_up(
        &mut self,
        parsed: &Parsed,
        is_last: bool,
        is_whole: bool,
        emit: Emit,
    ) -> Option<()> {
        self.show_reasoning(&parsed.reasoning, emit);
        // Space before a call belongs to the format.
        let text =
            if is_last && parsed.calls.is_empty() { &parsed.text } else { parsed.text.trim_end() };
        let new_text = text.strip_prefix(&self.text_so_far)?;
        self.text_so_far += new_text;
        let new_text = self.text.push(new_text.as_bytes());
        self.show_text(new_text, emit);

        for (index, (name, arguments)) in
            parsed.calls.iter().enumerate().take_while(|_| !self.text.stopped()).collect::<Vec<_>>()
        {
            // A call's last piece goes before the next call's first.
            let is_whole = is_whole || index + 1 < parsed.calls.len();
            let arguments = match arguments.trim() {
                "" if is_whole => "{}",
                arguments if is_whole => arguments,
                // The parser closes what is still open, and takes that back as more arrives.
                arguments => arguments.trim_end_matches(['"', '}', ']', ' ', '\n']),
            };
            if index == self.reply.tool_calls.len() {
                // Until arguments begin, a name may be the start of a longer one.
                (self.tools.contains(name) && (is_whole || arguments.len() > 1)).then_some(())?;
                self.reply.tool_calls.push(ToolCall::new(ToolCall::fresh_id(), name, ""));
            }
            let call = self.reply.tool_calls.get_mut(index).filter(|call| call.name == *name)?;
            let new_arguments = arguments.strip_prefix(&call.arguments)?;
            if !new_arguments.is_empty() {
                call.arguments += new_arguments;
                emit(Event::ToolCall(ToolCallDelta::new(index, call, new_arguments)));
            }
        }
        (self.text.stopped() || parsed.calls.len() == self.reply.tool_calls.len()).then_some(())
    }

    fn show_reasoning(&mut self, so_far: &str, emit: Emit) {
        if let Some(new) =
            so_far.trim().strip_prefix(&self.reply.reasoning).filter(|new| !new.is_empty())
        {
            self.reply.reasoning += new;
            emit(Event::Reasoning(new.to_owned()));
        }
    }

    fn show_text(&mut self, mut text: String, emit: Emit) {
        if !text.is_empty() && std::mem::take(&mut self.drops_first_space) && text.starts_with(' ')
        {
            text.remove(0);
        }
        if !text.is_empty() {
            self.reply.text += &text;
            emit(Event::Text(text));
        }
    }

    fn malformed(&self, cause: &str) -> Error {
        let end = &self.written
            [self.written.floor_char_boundary(self.written.len().saturating_sub(200))..];
        Error::inference(format!(
            "the reply does not follow the model's chat format ({cause}); it ended {end:?}"
        ))
    }
}
