//! Runs requests one at a time, in order.
//!
//! The runtime generates on threads of its own and cannot be paused. So a step is a whole reply:
//! the worker then holds a cancel back until the native work has really stopped.

use std::collections::BTreeMap;

use lariat_core::{Backend, CancelToken, Error, Host, Job, ModelInfo, Output, RequestId, Result};

use crate::text::{Request, Writer};

pub struct LiteRtBackend {
    info: ModelInfo,
    writer: Writer,
    waiting: BTreeMap<RequestId, Request>,
}

impl LiteRtBackend {
    pub fn new(info: ModelInfo, writer: Writer) -> Self {
        Self { info, writer, waiting: BTreeMap::new() }
    }
}

impl Backend for LiteRtBackend {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let request = match job {
            Job::Tokenize { text } => {
                let tokens = self.writer.tokenizer.encode(text)?.into_iter();
                return Ok(Some(Output::Tokens(tokens.map(i32::cast_unsigned).collect())));
            }
            Job::Detokenize { tokens } => {
                return Ok(Some(Output::Text(self.writer.tokenizer.decode(tokens)?)));
            }
            Job::Chat { messages, options } => self.writer.chat(messages, options, cancel)?,
            Job::Complete { prompt, options } => self.writer.complete(prompt, options, cancel)?,
            _ => return Err(Error::unsupported("this request", "LiteRT-LM cannot do it")),
        };
        self.waiting.insert(id, request);
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        let next = runnable.iter().find_map(|id| self.waiting.remove_entry(id));
        if let Some((id, request)) = next.filter(|(id, _)| host.enter(*id)) {
            let reply =
                self.writer.run(request, &|event| host.emit(id, event), &|| host.checkpoint());
            host.finish(id, reply.map(|reply| Output::Reply(Box::new(reply))));
        }
    }

    fn remove(&mut self, id: RequestId) {
        self.waiting.remove(&id);
    }
}
