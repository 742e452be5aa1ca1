//! Carries tool calls from a voice session's thread to where its task is polled.
//!
//! An async handler needs the app's runtime, which the session's thread lacks. The detour is also
//! what holds back the calls of a reply that was begun before its turn had ended.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use futures_channel::{mpsc, oneshot};
use futures_core::Stream;
use lariat_core::ToolCall;

use crate::session::handler::{Answer, Handler, failure};

pub struct Call {
    handler: Handler,
    call: ToolCall,
    result: oneshot::Sender<String>,
}

pub type Relay = mpsc::UnboundedSender<Call>;

/// Runs one call at a time, as a turn makes them.
pub struct Runner {
    calls: mpsc::UnboundedReceiver<Call>,
    running: Option<(Answer, oneshot::Sender<String>)>,
}

pub fn channel() -> (Relay, Runner) {
    let (relay, calls) = mpsc::unbounded();
    (relay, Runner { calls, running: None })
}

/// A handler that only hands its call to `queue`, and waits for the result.
pub fn deferred(handler: Handler, queue: std::sync::mpsc::Sender<Call>) -> Handler {
    Arc::new(move |call| {
        let (result, answer) = oneshot::channel();
        let _ = queue.send(Call { handler: Arc::clone(&handler), call: call.clone(), result });
        Box::pin(async { answer.await.unwrap_or_else(failure) })
    })
}

impl Runner {
    pub fn poll(&mut self, context: &mut Context<'_>) {
        loop {
            if let Some((mut answer, mut result)) = self.running.take()
                && result.poll_canceled(context).is_pending()
            {
                match answer.as_mut().poll(context) {
                    Poll::Ready(text) => drop(result.send(text)),
                    Poll::Pending => return self.running = Some((answer, result)),
                }
            }
            let Poll::Ready(Some(next)) = Pin::new(&mut self.calls).poll_next(context) else {
                return;
            };
            if !next.result.is_canceled() {
                self.running = Some(((next.handler)(&next.call), next.result));
            }
        }
    }
}
