//! Turns the runtime's chunks into events and a reply.

use lariat_core::{
    Error, Event, FinishReason, Reply, Result, TextOptions, TextStream, ToolCall, ToolCallDelta,
};
use serde::Deserialize;
use serde_json::Value;

use super::shape::Shape;

/// How each model family opens a call. The runtime hands over an unfinished one as text.
const CALL_OPENERS: [&str; 6] = [
    "<tool_call>",
    "<|tool_call>",
    "<|tool_call_start|>",
    "<start_function_call>",
    "<function",
    "```tool_code",
];

#[derive(Deserialize)]
struct Piece {
    #[serde(default)]
    content: Vec<Content>,
    #[serde(default)]
    channels: serde_json::Map<String, Value>,
    #[serde(default)]
    tool_calls: Vec<Call>,
}

#[derive(Deserialize)]
struct Content {
    #[serde(default)]
    text: String,
}

#[derive(Deserialize)]
struct Call {
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: serde_json::Map<String, Value>,
}

pub struct Collector<'a> {
    emit: &'a dyn Fn(Event),
    shape: &'a Shape,
    has_tools: bool,
    one_call: bool,
    stream: TextStream,
    /// Text that a cut would have left unfinished: half a character, or half a call.
    held: String,
    /// All that was read, in which tokens are counted when the runtime's own count runs ahead.
    pub transcript: String,
    reply: Reply,
}

impl<'a> Collector<'a> {
    pub fn new(options: &TextOptions, shape: &'a Shape, emit: &'a dyn Fn(Event)) -> Self {
        Self {
            emit,
            shape,
            has_tools: !options.callable_tools().is_empty(),
            one_call: options.parallel_tool_calls == Some(false),
            stream: TextStream::new(options.stop.clone()),
            held: String::new(),
            transcript: String::new(),
            reply: Reply::default(),
        }
    }

    /// Whether the reply is complete, though the model may go on.
    pub fn has_enough(&self) -> bool {
        self.stream.stopped() || (self.one_call && !self.reply.tool_calls.is_empty())
    }

    pub fn take(&mut self, json: &str) -> Result<()> {
        let piece: Piece = serde_json::from_str(json).map_err(unreadable)?;
        for thought in piece.channels.values().filter_map(Value::as_str).filter(|it| !it.is_empty())
        {
            self.transcript += thought;
            self.reply.reasoning += thought;
            (self.emit)(Event::Reasoning(thought.into()));
        }
        for Content { text } in piece.content {
            self.transcript += &text;
            if matches!(self.shape, Shape::Call) {
                continue;
            }
            let opens_call = self.has_tools && CALL_OPENERS.iter().any(|it| text.starts_with(it));
            let sure = if opens_call { "" } else { text.trim_end_matches('\u{FFFD}') };
            let earlier = std::mem::replace(&mut self.held, text[sure.len()..].into());
            self.write(&(earlier + sure));
        }
        for Call { function } in piece.tool_calls {
            if !self.has_enough() {
                self.call(function);
                self.transcript.extend(self.reply.tool_calls.last().map(|call| &*call.arguments));
            }
        }
        Ok(())
    }

    fn write(&mut self, text: &str) {
        let certain = self.stream.push(text.as_bytes());
        self.show(certain);
    }

    fn show(&mut self, text: String) {
        if !text.is_empty() {
            self.reply.text += &text;
            (self.emit)(Event::Text(text));
        }
    }

    fn call(&mut self, Function { name, arguments }: Function) {
        let call = ToolCall::new(ToolCall::fresh_id(), name, Value::from(arguments).to_string());
        let index = self.reply.tool_calls.len();
        (self.emit)(Event::ToolCall(ToolCallDelta::new(index, &call, &call.arguments)));
        self.reply.tool_calls.push(call);
    }

    /// `cut` is the limit that ended the reply, if one did.
    pub fn finish(mut self, cut: Option<FinishReason>) -> Result<Reply> {
        if cut.is_none() {
            let held = std::mem::take(&mut self.held);
            self.write(&held);
        }
        let rest = self.stream.finish();
        self.show(rest);
        if cut.is_none() && !self.stream.stopped() {
            self.shape.verify(&self.transcript)?;
            if matches!(self.shape, Shape::Call) {
                let function = serde_json::from_str(&self.transcript).map_err(unreadable)?;
                self.call(function);
            }
        }
        self.reply.finish_reason = match cut {
            Some(limit) => {
                self.reply.tool_calls.clear();
                limit
            }
            None if self.reply.tool_calls.is_empty() => FinishReason::Stop,
            None => FinishReason::ToolCalls,
        };
        self.reply.stop_string = self.stream.stop_string();
        Ok(self.reply)
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::inference(format!("LiteRT-LM sent something unreadable: {error}"))
}

#[test]
fn two_calls_get_their_own_indexes_and_ids_unless_only_one_is_allowed() {
    let call = serde_json::json!({ "function": { "name": "f", "arguments": { "a": 1 } } });
    let piece = serde_json::json!({ "tool_calls": [call, call] }).to_string();
    for (parallel, expected) in [(true, vec![0, 1]), (false, vec![0])] {
        let indexes = std::cell::RefCell::new(Vec::new());
        let emit = |event| match event {
            Event::ToolCall(delta) => indexes.borrow_mut().push(delta.index),
            other => panic!("{other:?}"),
        };
        let options = TextOptions::new().parallel_tool_calls(parallel);
        let mut collector = Collector::new(&options, &Shape::Free, &emit);
        collector.take(&piece).unwrap();
        assert_eq!(collector.has_enough(), !parallel);
        let calls = collector.finish(None).unwrap().tool_calls;
        let ids: std::collections::HashSet<_> = calls.iter().map(|call| &call.id).collect();
        assert_eq!((ids.len(), indexes.take()), (expected.len(), expected));
    }
}
