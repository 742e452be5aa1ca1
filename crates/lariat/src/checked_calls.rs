//! Checks every finished tool call against its tool's whole schema, whatever the backend.
//!
//! Grammars cannot enforce every keyword, and a runtime may not use one at all.

use std::collections::HashMap;
use std::sync::Arc;

use lariat_core::{
    Backend, CancelToken, Chat, Error, Event, Host, Job, Output, Preparation, Preparer, RequestId,
    Result, Tool, ToolCall,
};
use parking_lot::Mutex;

use crate::call_schema::CallSchema;

pub struct CheckedCalls {
    inner: Box<dyn Backend>,
    validators: Mutex<HashMap<RequestId, Arc<Validator>>>,
}

impl CheckedCalls {
    pub fn new(inner: Box<dyn Backend>) -> Self {
        Self { inner, validators: Mutex::default() }
    }

    fn watch(&mut self, id: RequestId, validator: Option<Arc<Validator>>, answer: &Option<Output>) {
        let validator = validator.filter(|_| answer.is_none());
        self.validators.get_mut().extend(validator.map(|validator| (id, validator)));
    }
}

impl Backend for CheckedCalls {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let validator = Validator::of(job, cancel)?;
        self.inner.admit(id, job, cancel).inspect(|answer| self.watch(id, validator, answer))
    }

    fn preparer(&self) -> Option<Arc<dyn Preparer>> {
        Some(Arc::new(CheckingPreparer(self.inner.preparer()?)))
    }

    fn admit_prepared(
        &mut self,
        id: RequestId,
        prepared: Preparation,
        cancel: &CancelToken,
    ) -> Result<Option<Output>> {
        let foreign = |_| Error::inference("the request was prepared for another backend");
        let WithValidator(prepared, validator) = *prepared.downcast().map_err(foreign)?;
        let admitted = self.inner.admit_prepared(id, prepared, cancel);
        admitted.inspect(|answer| self.watch(id, validator, answer))
    }

    fn sends_heartbeats(&self) -> bool {
        self.inner.sends_heartbeats()
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.inner.step(runnable, &CheckingHost { host, validators: &self.validators });
    }

    fn remove(&mut self, id: RequestId) {
        self.validators.get_mut().remove(&id);
        self.inner.remove(id);
    }

    fn rest(&mut self) {
        self.inner.rest();
    }
}

struct CheckingPreparer(Arc<dyn Preparer>);

struct WithValidator(Preparation, Option<Arc<Validator>>);

impl Preparer for CheckingPreparer {
    fn takes(&self, job: &Job) -> bool {
        self.0.takes(job)
    }

    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>> {
        let validator = Validator::of(job, cancel)?;
        let wrap = |prepared| Box::new(WithValidator(prepared, validator.clone())) as Preparation;
        Ok(self.0.prepare(job, choices, cancel)?.into_iter().map(wrap).collect())
    }
}

struct CheckingHost<'a> {
    host: &'a dyn Host,
    validators: &'a Mutex<HashMap<RequestId, Arc<Validator>>>,
}

impl Host for CheckingHost<'_> {
    fn enter(&self, id: RequestId) -> bool {
        self.host.enter(id)
    }

    fn emit(&self, id: RequestId, event: Event) {
        self.host.emit(id, event);
    }

    fn finish(&self, id: RequestId, mut outcome: Result<Output>) {
        let validator = self.validators.lock().remove(&id);
        if let (Ok(Output::Reply(generated)), Some(validator)) = (&mut outcome, validator) {
            let calls = generated.reply.tool_calls.iter();
            generated.faults = calls.map(|call| validator.fault(call)).collect();
        }
        self.host.finish(id, outcome);
    }

    fn heartbeat(&self) {
        self.host.heartbeat();
    }
}

struct Validator(HashMap<String, CallSchema>);

impl Validator {
    fn of(job: &Job, cancel: &CancelToken) -> Result<Option<Arc<Self>>> {
        match job {
            Job::Chat(Chat { options, .. }) if !options.tools.is_empty() => {
                Ok(Some(Arc::new(Self::new(&options.tools, cancel)?)))
            }
            _ => Ok(None),
        }
    }

    fn new(tools: &[Tool], cancel: &CancelToken) -> Result<Self> {
        let compile = |(index, tool): (usize, &Tool)| {
            cancel.check()?;
            let schema = CallSchema::new(&tool.parameters).map_err(|cause| {
                Error::invalid(format!("tools[{index}].parameters"), one_line(&cause))
            })?;
            Ok((tool.name.clone(), schema))
        };
        tools.iter().enumerate().map(compile).collect::<Result<_>>().map(Self)
    }

    fn fault(&self, call: &ToolCall) -> Option<String> {
        let problem = match (self.0.get(&call.name), serde_json::from_str(&call.arguments)) {
            (None, _) => "there is no such tool".to_owned(),
            (_, Err(error)) => format!("its arguments are not a JSON object: {error}"),
            (Some(schema), Ok(arguments)) => {
                one_line(&schema.check(&serde_json::Value::Object(arguments)).err()?)
            }
        };
        Some(format!("the call to {} is invalid: {problem}", call.name))
    }
}

fn one_line(message: &str) -> String {
    message.split_whitespace().take(200).collect::<Vec<_>>().join(" ")
}
