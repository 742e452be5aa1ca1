//! Typed tool handlers, as functions from a call to the text of its result.

use std::fmt::Display;
use std::future::{poll_fn, ready};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use futures_channel::oneshot;
use lariat_core::ToolCall;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::worker::panic_message;

pub type Answer = Pin<Box<dyn Future<Output = String> + Send>>;
pub type Handler = Arc<dyn Fn(&ToolCall) -> Answer + Send + Sync>;

/// What the model is told of a call that did not work.
pub fn failure(cause: impl Display) -> String {
    format!("Error: {cause}")
}

pub fn asynchronous<A, R, E, F>(handler: impl Fn(A) -> F + Send + Sync + 'static) -> Handler
where
    A: DeserializeOwned,
    R: Serialize,
    E: Display,
    F: Future<Output = Result<R, E>> + Send + 'static,
{
    Arc::new(move |call| {
        match guarded(|| call.parse().map(&handler).map_err(failure)).and_then(|started| started) {
            Ok(work) => {
                let mut work = Box::pin(work);
                Box::pin(poll_fn(move |context| {
                    guarded(|| work.as_mut().poll(context).map(to_text)).unwrap_or_else(Poll::Ready)
                }))
            }
            Err(text) => Box::pin(ready(text)),
        }
    })
}

pub fn blocking<A, R, E>(handler: impl Fn(A) -> Result<R, E> + Send + Sync + 'static) -> Handler
where
    A: DeserializeOwned,
    R: Serialize,
    E: Display,
{
    let handler = Arc::new(handler);
    Arc::new(move |call| {
        let (send, answer) = oneshot::channel();
        let (handler, call) = (Arc::clone(&handler), call.clone());
        let work = move || {
            let text = guarded(|| {
                call.parse().map_or_else(failure, |arguments| to_text(handler(arguments)))
            })
            .unwrap_or_else(|panic| panic);
            // After a cancel nobody is waiting for it.
            let _ = send.send(text);
        };
        if let Err(error) = std::thread::Builder::new().name("lariat-tool".into()).spawn(work) {
            return Box::pin(ready(failure(error)));
        }
        Box::pin(async { answer.await.unwrap_or_else(failure) })
    })
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|panic| failure(format!("the tool panicked: {}", panic_message(&*panic))))
}

/// A string goes as it is, and any other value as JSON.
fn to_text(result: Result<impl Serialize, impl Display>) -> String {
    match result.map(serde_json::to_value) {
        Ok(Ok(Value::String(text))) => text,
        Ok(Ok(value)) => value.to_string(),
        Ok(Err(error)) => failure(error),
        Err(error) => failure(error),
    }
}
