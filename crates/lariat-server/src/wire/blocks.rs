//! Runs a chat whose reply is a list of typed blocks, as in the Responses and Messages APIs.
//! A [`BlockDialect`] supplies the JSON.

use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt, stream};
use lariat::{Engine, Event, Feature, Message, Reply};
use serde_json::Value;

use super::named_event_stream;
use super::options::TextRequest;
use crate::error::{ApiError, Result};
use crate::model::Model;
use crate::record::Record;
use crate::work::{Step, Work, begun};

#[derive(Clone, PartialEq)]
pub enum Kind {
    Reasoning,
    Text,
    Call { id: String, name: String },
}

pub struct Block {
    pub kind: Kind,
    /// For a call, its arguments.
    pub text: String,
    /// A limit ended the reply in it. Such a call must not be run.
    pub is_cut: bool,
}

/// Each method but the first gives the events of a stream.
pub trait BlockDialect: Send + 'static {
    /// Whether a stream starts with the length of its prompt, which takes a count of its own.
    const COUNTS_PROMPT: bool = false;

    fn whole(&mut self, blocks: &[Block], reply: &Reply) -> Value;

    /// `prompt_tokens` is 0 if they were not counted, or the runtime cannot count.
    fn begin(&mut self, prompt_tokens: usize) -> Vec<Value>;

    fn open(&mut self, index: usize, kind: &Kind) -> Vec<Value>;

    fn grow(&mut self, index: usize, kind: &Kind, more: &str) -> Vec<Value>;

    fn close(&mut self, index: usize, block: &Block) -> Vec<Value>;

    fn end(&mut self, blocks: &[Block], reply: &Reply) -> Vec<Value>;

    fn fail(&mut self, error: &ApiError) -> Vec<Value>;
}

pub async fn respond<D: BlockDialect>(
    model: &Arc<Model>,
    messages: Vec<Message>,
    mut request: TextRequest,
    mut dialect: D,
) -> Result<Response> {
    let (names, mut count) = (request.names.clone(), None);
    let start = |engine: &Engine| {
        request.drop_impossible_thinking(engine.capabilities().supports(Feature::Reasoning));
        if D::COUNTS_PROMPT && request.stream {
            count = Some(engine.count_tokens(&messages, &request.options));
        }
        vec![engine.chat_with(messages, &request.options)]
    };
    let work = Work::start_all(model, names, 1, start).await?;
    let (model, record) = (Arc::clone(model), Record::current());
    let work = work.map_ok(|(_, step)| step).inspect_ok(move |step| {
        if let Step::Done(reply) = step {
            model.count(reply, &record);
        }
    });
    if !request.stream {
        let done =
            |step| std::future::ready(Ok(if let Step::Done(it) = step { Some(it) } else { None }));
        let reply = work.try_filter_map(done).try_next().await?.ok_or(lariat::Error::Closed)?;
        return Ok(Json(dialect.whole(&blocks_of(&reply), &reply)).into_response());
    }
    let steps = begun(work).await?;
    // The count was sent first, so it has ended by now.
    let prompt_tokens = if let Some(count) = count { count.await.unwrap_or(0) } else { 0 };
    let opening = stream::iter([dialect.begin(prompt_tokens)]);
    let mut blocks = BlockStream { dialect, blocks: Vec::new(), shown: 0 };
    Ok(named_event_stream(opening.chain(steps.map(move |step| blocks.advance(step)))))
}

fn blocks_of(reply: &Reply) -> Vec<Block> {
    let block = |kind, text: &str| Block { kind, text: text.to_owned(), is_cut: false };
    let prose = [block(Kind::Reasoning, &reply.reasoning), block(Kind::Text, &reply.text)];
    let calls = reply.tool_calls.iter().map(|call| {
        block(Kind::Call { id: call.id.clone(), name: call.name.clone() }, call.arguments_json())
    });
    let mut blocks: Vec<_> =
        prose.into_iter().filter(|it| !it.text.is_empty()).chain(calls).collect();
    blocks.last_mut().into_iter().for_each(|last| last.is_cut = is_cut(reply));
    blocks
}

pub fn is_cut(reply: &Reply) -> bool {
    !matches!(reply.finish_reason, lariat::FinishReason::Stop | lariat::FinishReason::ToolCalls)
}

/// Clients run a call as soon as its block closes, but calls are checked only when the reply is
/// whole. So the first call stays open until then, and whatever follows it is held back.
struct BlockStream<D> {
    dialect: D,
    blocks: Vec<Block>,
    /// How many of them have been opened. The last of those is still open.
    shown: usize,
}

impl<D: BlockDialect> BlockStream<D> {
    fn advance(&mut self, step: Result<Step<Reply>>) -> Vec<Value> {
        match step {
            Ok(Step::Event(Event::Reasoning(more))) => self.add(Kind::Reasoning, &more),
            Ok(Step::Event(Event::Text(more))) => self.add(Kind::Text, &more),
            Ok(Step::Event(Event::ToolCall(piece))) => {
                self.add(Kind::Call { id: piece.id, name: piece.name }, &piece.arguments)
            }
            Ok(Step::Event(_)) => Vec::new(),
            Ok(Step::Done(reply)) => self.finish(&reply),
            Err(error) => self.dialect.fail(&error),
        }
    }

    fn add(&mut self, kind: Kind, more: &str) -> Vec<Value> {
        let mut events = Vec::new();
        let is_call = |kind: &Kind| matches!(kind, Kind::Call { .. });
        // Text can come between the pieces of a call.
        let searched = if is_call(&kind) { self.blocks.len() } else { 1 };
        let mut latest = self.blocks.iter().enumerate().rev().take(searched);
        let index = match latest.find(|(_, block)| block.kind == kind) {
            Some((index, _)) => index,
            None => {
                let is_held = self.blocks[..self.shown].last().is_some_and(|it| is_call(&it.kind));
                self.blocks.push(Block { kind, text: String::new(), is_cut: false });
                if !is_held {
                    events = self.show_next();
                }
                self.blocks.len() - 1
            }
        };
        self.blocks[index].text += more;
        if index < self.shown && !more.is_empty() {
            events.extend(self.dialect.grow(index, &self.blocks[index].kind, more));
        }
        events
    }

    fn show_next(&mut self) -> Vec<Value> {
        let (mut events, index) = (self.close_open(), self.shown);
        let Block { kind, text, .. } = &self.blocks[index];
        events.extend(self.dialect.open(index, kind));
        if !text.is_empty() {
            events.extend(self.dialect.grow(index, kind, text));
        }
        self.shown += 1;
        events
    }

    fn close_open(&mut self) -> Vec<Value> {
        let open = self.shown.checked_sub(1);
        open.map_or(Vec::new(), |index| self.dialect.close(index, &self.blocks[index]))
    }

    fn finish(&mut self, reply: &Reply) -> Vec<Value> {
        let is_call = |block: &Block| matches!(block.kind, Kind::Call { .. });
        // A reply that a limit or a stop string has cut lists no calls.
        if reply.tool_calls.is_empty() {
            let held = self.blocks.split_off(self.shown);
            self.blocks.extend(held.into_iter().filter(|block| !is_call(block)));
            self.blocks.iter_mut().for_each(|block| block.is_cut = is_call(block));
        }
        self.blocks.last_mut().into_iter().for_each(|last| last.is_cut |= is_cut(reply));
        let mut events = Vec::new();
        while self.shown < self.blocks.len() {
            events.extend(self.show_next());
        }
        events.extend(self.close_open());
        events.extend(self.dialect.end(&self.blocks, reply));
        events
    }
}
