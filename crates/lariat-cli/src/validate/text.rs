//! The `text` pack.

use lariat::{Engine, Feature, Reply, Sampling, Task, TextOptions};

use super::common::Workload;
use super::report::{Verdict, judge};

const PROMPT: &str = "Write a long story about a lighthouse keeper.";

pub struct Text;

/// A chat, or a completion if the model has no chat template.
pub fn ask(engine: &Engine, options: &TextOptions) -> Task<Reply> {
    if engine.capabilities().supports(Feature::Chat) {
        engine.chat_with(PROMPT, options)
    } else {
        engine.complete(PROMPT, options)
    }
}

impl Workload for Text {
    type Output = Reply;

    fn request(&self, engine: &Engine) -> Task<Reply> {
        ask(engine, &TextOptions::new().sampling(Sampling::greedy()).max_tokens(24))
    }

    fn judge(&self, reply: &Reply) -> Verdict {
        let tokens = reply.usage.completion_tokens;
        judge(
            !reply.text.is_empty(),
            format!("{tokens} tokens, {} bytes of text", reply.text.len()),
        )
    }

    fn invalid_requests(&self, engine: &Engine) -> Vec<Task<Reply>> {
        vec![
            engine.chat([]),
            ask(engine, &TextOptions::new().sampling(Sampling::new().temperature(f32::NAN))),
            ask(engine, &TextOptions::new().stop("")),
            ask(engine, &TextOptions::new().max_tokens(0)),
        ]
    }
}
