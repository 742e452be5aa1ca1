//! Runs requests one at a time, in order.
//!
//! The runtime generates on threads of its own and cannot be paused. So a step is a whole reply:
//! the worker then holds a cancel back until the native work has really stopped.

use lariat_core::{
    CancelToken, Chat, Complete, Detokenize, Job, Output, Prepared, Result, SequentialModel, Step,
    StepContext, Tokenize, undeclared,
};

use crate::text::{TextModel, TextRequest};

impl SequentialModel for TextModel {
    type Request = TextRequest;

    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Prepared<TextRequest>> {
        Ok(match job {
            Job::Tokenize(Tokenize(text)) => {
                let tokens = self.tokenizer.encode(text)?.into_iter();
                Prepared::Answered(Output::Tokens(tokens.map(i32::cast_unsigned).collect()))
            }
            Job::Detokenize(Detokenize(tokens)) => {
                Prepared::Answered(Output::Text(self.tokenizer.decode(tokens)?))
            }
            Job::Chat(Chat { messages, options }) => {
                Prepared::Queued(self.chat(messages, options, cancel)?)
            }
            Job::Complete(Complete { prompt, options }) => {
                Prepared::Queued(self.complete(prompt, options, cancel)?)
            }
            _ => return Err(undeclared(job)),
        })
    }

    fn step(&mut self, request: &mut TextRequest, step: &StepContext) -> Result<Step> {
        self.run(request, step.emit, step.alive)
            .map(|reply| Step::Done(Output::Reply(reply.into())))
    }
}
