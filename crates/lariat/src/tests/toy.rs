//! A whole backend, as small as one can be: this provider, and its line in `providers.rs`.
//! It completes a prompt with the words of its file. It has no code that refuses anything.

use std::path::PathBuf;

use lariat_core::{
    CancelToken, Complete, Error, Event, Feature, FileSummary, Job, LoadSpec, Loaded, ModelInfo,
    Monitor, Output, Prepared, Provider, Reply, Result, Sequential, SequentialModel, Signature,
    Step, StepContext,
};

const MAGIC: &str = "TOY!";

pub struct Toy;

impl Provider for Toy {
    fn name(&self) -> &'static str {
        "toy"
    }

    fn signature(&self) -> Signature {
        Signature::Magic(MAGIC.as_bytes())
    }

    fn settings(&self) -> &'static [&'static str] {
        &[]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        matches!(job, Job::Complete(_)).then(|| vec!["max_tokens"])
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        let bytes = weights[0].metadata().map_err(Error::model)?.len();
        Ok(FileSummary { bytes, ..FileSummary::default() })
    }

    fn load(&self, spec: &LoadSpec, _: Monitor) -> Result<Loaded> {
        let text = std::fs::read_to_string(&spec.weights[0]).map_err(Error::model)?;
        let words = text[MAGIC.len()..].split_inclusive(' ').map(str::to_owned).collect();
        let mut info = ModelInfo::default();
        info.capabilities.set(Feature::Completion, None);
        Ok(Loaded { info, backend: Sequential::boxed(Words(words)) })
    }
}

struct Words(Vec<String>);

impl SequentialModel for Words {
    /// The reply so far, and how many words it is to have.
    type Request = (Reply, usize);

    fn prepare(&self, job: &Job, _: &CancelToken) -> Result<Prepared<Self::Request>> {
        let Job::Complete(Complete { options, .. }) = job else { unreachable!("{job:?}") };
        let words = options.max_tokens.unwrap_or(usize::MAX).min(self.0.len());
        Ok(Prepared::Queued((Reply::default(), words)))
    }

    fn step(&mut self, (reply, words): &mut Self::Request, step: &StepContext) -> Result<Step> {
        let Some(word) = self.0[..*words].get(reply.usage.completion_tokens) else {
            return Ok(Step::Done(Output::Reply(reply.clone().into())));
        };
        (step.emit)(Event::Text(word.clone()));
        reply.text += word;
        reply.usage.completion_tokens += 1;
        Ok(Step::Between)
    }
}
