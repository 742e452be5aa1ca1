//! Engines, waits and assertions that the tests of several crates share.
#![allow(missing_docs)]

pub mod conversations;
mod reading;

use std::time::Duration;

use lariat::{Engine, Event, ModelConfig, Reply, Sampling, Task, TextOptions};
use lariat_fixtures::{ModelFile, Parrot, SMOLLM2};
pub use reading::Reading;

/// What counts as a hang. It leaves time for a first download.
const HANG: Duration = Duration::from_secs(600);

pub fn end<T>(task: Task<T>) -> lariat::Result<T> {
    task.timeout(HANG).blocking().wait()
}

/// Loads on one thread, since tests run side by side.
pub fn load(model: impl Into<ModelConfig>) -> Engine {
    end(Engine::load(model.into().threads(1))).unwrap()
}

pub fn smollm2() -> ModelConfig {
    ModelConfig::new(SMOLLM2).context(1024)
}

/// The file must outlive the engine.
pub fn parrot(recipe: &Parrot) -> (Engine, ModelFile) {
    parrot_with(recipe, |config| config)
}

pub fn parrot_with(
    recipe: &Parrot,
    adjust: impl FnOnce(ModelConfig) -> ModelConfig,
) -> (Engine, ModelFile) {
    let file = recipe.file();
    (load(adjust(file.path.clone().into())), file)
}

pub fn greedy(max_tokens: usize) -> TextOptions {
    TextOptions::new().sampling(Sampling::greedy()).max_tokens(max_tokens)
}

pub fn events_and_end<T>(task: Task<T>) -> (Vec<Event>, lariat::Result<T>) {
    let mut task = task.timeout(HANG).blocking();
    (task.by_ref().collect(), task.wait())
}

/// The streamed pieces and the reply, which must say the same.
pub fn stream(task: Task<Reply>) -> (Vec<String>, Reply) {
    let (events, reply) = events_and_end(task);
    let text = |event| if let Event::Text(text) = event { Some(text) } else { None };
    let (pieces, reply): (Vec<_>, _) =
        (events.into_iter().filter_map(text).collect(), reply.unwrap());
    assert_eq!(pieces.concat(), reply.text);
    (pieces, reply)
}

#[track_caller]
pub fn assert_invalid<T: std::fmt::Debug>(task: Task<T>, name: &str) {
    match end(task) {
        Err(lariat::Error::InvalidInput { field, .. }) => assert_eq!(field, name),
        other => panic!("expected invalid {name}, got {other:?}"),
    }
}

/// The streamed reasoning, text and calls, which must be those of the reply.
pub fn streamed_reply(task: Task<Reply>) -> Reply {
    let (events, reply) = events_and_end(task);
    let (mut seen, reply) = (Reply::default(), reply.unwrap());
    for event in events {
        match event {
            Event::Reasoning(more) => seen.reasoning += &more,
            Event::Text(more) => seen.text += &more,
            Event::ToolCall(delta) => {
                if delta.index == seen.tool_calls.len() {
                    seen.tool_calls.push(lariat::ToolCall::new(delta.id, delta.name, ""));
                }
                assert_eq!(delta.index + 1, seen.tool_calls.len(), "calls must not overlap");
                seen.tool_calls[delta.index].arguments += &delta.arguments;
            }
            _ => {}
        }
    }
    assert_eq!((&seen.reasoning, &seen.text), (&reply.reasoning, &reply.text));
    assert!(reply.tool_calls.is_empty() || seen.tool_calls == reply.tool_calls, "{seen:?}");
    reply
}

/// An error's message, if it is of this kind.
#[track_caller]
pub fn refusal<T: std::fmt::Debug>(task: Task<T>, kind: lariat::ErrorKind) -> String {
    let error = end(task).unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

/// Only equal ids are reused from the cache, so a chat that reuses all of a raw prompt is that prompt.
#[track_caller]
pub fn assert_prompt(engine: &Engine, chat: &[lariat::Message], options: &TextOptions, raw: &str) {
    let tokens = end(engine.complete(raw, &greedy(1))).unwrap().usage.prompt_tokens;
    let usage = end(engine.chat_with(chat, options)).unwrap().usage;
    assert_eq!((usage.prompt_tokens, usage.cached_tokens), (tokens, tokens - 1), "{raw}");
}
