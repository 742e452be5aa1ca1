//! One turn: a reply, then its tools and another reply, until the model answers.

use lariat_core::{
    Error, Event, Generated, Message, Reply, Result, TextOptions, ToolCall, ToolChoice,
};

use super::ChatSession;
use super::handler::failure;
use crate::Task;
use crate::paths::absolute_media;
use crate::task::Composite;

type Round = Task<Generated>;

/// Dropping it ends the turn, however that comes about.
struct Running {
    session: ChatSession,
    composite: Composite,
    serial: u64,
    options: TextOptions,
    awaits_results: bool,
}

pub fn start(
    session: ChatSession,
    mut messages: Vec<Message>,
    options: TextOptions,
) -> Result<Task<Reply>> {
    if options.continue_final_message {
        let reason = "a session's turns are whole; use Engine::chat_with on its history";
        return Err(Error::unsupported("continue_final_message", reason));
    }
    absolute_media(&mut messages)?;
    let composite = Composite::new();
    let serial = session.history.lock().begin(messages, &composite)?;
    let running =
        Running { session, composite: composite.clone(), serial, options, awaits_results: false };
    let first = running.ask();
    Ok(composite.task(running.finish(first)))
}

impl Running {
    fn ask(&self) -> Round {
        let messages = self.session.history.lock().visible(true);
        self.composite.adopt(self.session.engine.chat_with_faults(messages, self.options.clone()))
    }

    async fn finish(mut self, mut round: Round) -> Result<Reply> {
        let (mut earlier, mut rounds_left) = (Reply::default(), self.session.tool_rounds);
        loop {
            let see = |event: &Event| {
                drop(self.session.history.lock().turn(self.serial).map(|turn| turn.see(event)))
            };
            let Generated { reply, faults } = self.composite.follow(round, see).await?;
            let mut reply = *reply;
            self.record(storable(&reply))?;
            add_costs(&mut reply, &earlier);

            let mut has_run_any = false;
            for (index, call) in std::mem::take(&mut reply.tool_calls).into_iter().enumerate() {
                let fault = faults.get(index).and_then(Option::as_ref);
                if fault.is_none() && !self.session.handlers.contains_key(&call.name) {
                    reply.tool_calls.push(call);
                } else if rounds_left == 0 {
                    return Err(Error::truncated(
                        format!(
                            "the model still wanted tools after {} rounds",
                            self.session.tool_rounds
                        ),
                        reply.text,
                    ));
                } else {
                    self.answer(&call, fault).await?;
                    has_run_any = true;
                }
            }
            if !has_run_any || !reply.tool_calls.is_empty() {
                self.awaits_results = true;
                return Ok(reply);
            }
            (earlier, rounds_left, self.options.tool_choice) =
                (reply, rounds_left - 1, ToolChoice::Auto);
            round = self.ask();
        }
    }

    async fn answer(&self, call: &ToolCall, fault: Option<&String>) -> Result<()> {
        let text = match fault {
            Some(fault) => failure(fault),
            // The handler starts inside the race, so that none starts after a cancel.
            None => {
                self.composite.race(async { self.session.handlers[&call.name](call).await }).await?
            }
        };
        let result = Message::tool_result(&call.id, text);
        self.record(result.clone())?;
        self.composite.emit(Event::ToolResult(result)).await;
        Ok(())
    }

    fn record(&self, message: Message) -> Result<()> {
        self.session.history.lock().turn(self.serial).map(|turn| turn.add(message))
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.session.history.lock().end(self.serial, self.awaits_results);
    }
}

/// Arguments that are not even a JSON object could not be rendered in the next round.
fn storable(reply: &Reply) -> Message {
    let mut message = reply.to_message();
    for call in
        message.tool_calls.iter_mut().filter(|call| call.parse::<serde_json::Map<_, _>>().is_err())
    {
        call.arguments = "{}".into();
    }
    message
}

/// A turn's reply has the last round's words, and the costs of every round.
fn add_costs(reply: &mut Reply, earlier: &Reply) {
    reply.usage.prompt_tokens += earlier.usage.prompt_tokens;
    reply.usage.cached_tokens += earlier.usage.cached_tokens;
    reply.usage.completion_tokens += earlier.usage.completion_tokens;
    reply.usage.shortcut_tokens += earlier.usage.shortcut_tokens;
    reply.usage.reasoning_tokens += earlier.usage.reasoning_tokens;
    reply.timings.queue += earlier.timings.queue;
    reply.timings.prefill += earlier.timings.prefill;
    reply.timings.decode += earlier.timings.decode;
    reply.trimmed_messages += earlier.trimmed_messages;
}
