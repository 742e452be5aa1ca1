//! Tools whose handlers are in the caller's language. A call goes out as an event, and its result
//! comes back by a method.

use std::collections::VecDeque;
use std::sync::Arc;

use lariat::{ChatSession, Tool, ToolCall};
use parking_lot::Mutex;
use tokio::sync::oneshot;

/// The calls of one task that wait for their results.
#[derive(Default)]
pub struct ToolRequests(Mutex<VecDeque<Request>>);

struct Request {
    call: ToolCall,
    is_announced: bool,
    result: oneshot::Sender<String>,
}

impl ToolRequests {
    /// `chat` with these tools, whose calls come here.
    pub fn serve(self: &Arc<Self>, chat: ChatSession, tools: &[Tool]) -> ChatSession {
        tools.iter().fold(chat, |chat, tool| {
            let requests = Arc::clone(self);
            chat.raw_tool(tool.clone(), move |call| {
                let (result, answer) = oneshot::channel();
                requests.0.lock().push_back(Request {
                    call: call.clone(),
                    is_announced: false,
                    result,
                });
                async { answer.await.unwrap_or_default() }
            })
        })
    }

    /// A call that the caller has not been told of, and whose turn has not been stopped.
    pub fn next(&self) -> Option<ToolCall> {
        let mut requests = self.0.lock();
        requests.retain(|request| !request.result.is_closed());
        let request = requests.iter_mut().find(|request| !request.is_announced)?;
        request.is_announced = true;
        Some(request.call.clone())
    }

    /// False if nothing waits for it, as after a cancel.
    pub fn answer(&self, id: &str, content: String) -> bool {
        let mut requests = self.0.lock();
        let request =
            requests.iter().position(|it| it.call.id == id).and_then(|at| requests.remove(at));
        drop(requests);
        request.is_some_and(|request| request.result.send(content).is_ok())
    }
}
