//! One response: the events of its items as the model writes and speaks them.

use std::task::Context;
use std::time::Duration;

use lariat::{Error, Event, FinishReason, Reply, Responder, Role, ToolCall, ToolCallDelta};
use lariat_media::to_s16le;
use serde_json::{Value, json};

use super::conversation::{Conversation, Prompt};
use super::item::{Body, Content, Item};
use super::outbox::Outbox;
use super::settings::ReplySettings;
use super::{SAMPLE_RATE, new_id};
use crate::error::ApiError;
use crate::wire::media;

/// Half a second. Clients limit the size of a message, some to a mebibyte.
const SAMPLES_PER_DELTA: usize = SAMPLE_RATE as usize / 2;

pub struct Response {
    pub id: String,
    pub settings: ReplySettings,
    /// The items that it answers, if not those of the conversation.
    pub input: Option<Vec<Item>>,
    pub joins_conversation: bool,
    pub metadata: Value,
    /// It waits for the words of turns that are being written down.
    work: Option<Work>,
    /// Why it was cancelled.
    reason: Option<&'static str>,
    output: Vec<Item>,
    /// Where in the output its message is.
    message: Option<usize>,
    /// Calls are shown after the message, whose speech is made later than they are written.
    calls: Vec<ToolCallDelta>,
    sent_samples: u64,
}

/// What the models are doing for a response, or for one that is expected.
pub struct Work {
    pub prompt: Prompt,
    pub responder: Responder,
}

/// Where its events and its items go.
pub struct Outlets<'a> {
    pub outbox: &'a mut Outbox,
    pub conversation: &'a mut Conversation,
}

impl Response {
    pub fn new(settings: ReplySettings) -> Self {
        Self {
            id: new_id("resp"),
            settings,
            input: None,
            joins_conversation: true,
            metadata: Value::Null,
            work: None,
            reason: None,
            output: Vec::new(),
            message: None,
            calls: Vec::new(),
            sent_samples: 0,
        }
    }

    pub fn announce(&self, outbox: &mut Outbox) {
        outbox.send("response.created", json!({ "response": self.to_json("in_progress") }));
    }

    pub fn is_waiting(&self) -> bool {
        self.work.is_none() && self.reason.is_none()
    }

    pub fn is_cancelled(&self) -> bool {
        self.reason.is_some()
    }

    pub fn begin(&mut self, work: Work) {
        self.work = Some(work);
    }

    /// Nothing more is sent of it but its end, which comes once its native work has stopped.
    pub fn cancel(&mut self, reason: &'static str) {
        self.reason.get_or_insert(reason);
        self.calls.clear();
        self.work.iter_mut().for_each(|work| work.responder.cancel());
    }

    /// The item of its own that has this id, while that is being written.
    pub fn open_item(&mut self, id: &str) -> Option<&mut Item> {
        self.output.iter_mut().find(|item| item.id == id && item.status == "in_progress")
    }

    /// Sends what the models have made. Returns their outcome once they have stopped.
    pub fn advance(
        &mut self,
        context: &mut Context,
        to: &mut Outlets,
    ) -> Option<lariat::Result<Reply>> {
        let Some(mut work) = self.work.take() else {
            return self.reason.map(|_| Err(Error::Cancelled));
        };
        // The socket sets the pace, since nothing here is polled while a send waits.
        work.responder.advance(context, self.sent());
        while let Some(event) = work.responder.next_event() {
            match event {
                Event::Text(text) if !self.settings.is_spoken => self.write(&text, to),
                Event::Audio(pcm) => self.speak(&pcm.samples, &work.responder, to),
                Event::ToolCall(delta) => self.calls.push(delta),
                Event::Trimmed(count) if self.input.is_none() => {
                    work.prompt
                        .origins
                        .get(count)
                        .into_iter()
                        .for_each(|id| to.conversation.trim_to(id));
                }
                _ => {}
            }
        }
        let outcome = work.responder.outcome().cloned();
        if let Some(Ok(reply)) = &outcome {
            // What is left has no sound, such as a last emoji.
            let rest = reply.text.get(self.written()..).unwrap_or_default();
            self.write(rest, to);
            self.end_open_item(status_of(reply), to);
            for delta in std::mem::take(&mut self.calls) {
                self.call(&delta, reply, to);
            }
        }
        self.work = Some(work);
        outcome
    }

    /// Sends its last events. A failure is also an error event, which is what clients watch for.
    pub fn end(mut self, outcome: Result<Reply, ApiError>, to: &mut Outlets) {
        let (status, details) = match (&outcome, self.reason) {
            (Ok(reply), _) if status_of(reply) == "completed" => ("completed", Value::Null),
            (Ok(_), _) => ("incomplete", json!({ "reason": "max_output_tokens" })),
            (Err(_), Some(reason)) => ("cancelled", json!({ "reason": reason })),
            (Err(error), None) => ("failed", error.to_json()),
        };
        self.end_open_item(if status == "completed" { status } else { "incomplete" }, to);
        let mut response = self.to_json(status);
        if !details.is_null() {
            response["status_details"] = details;
            response["status_details"]["type"] = status.into();
        }
        if let (Err(error), "failed") = (&outcome, status) {
            to.outbox.send_error(error, None);
        }
        let usage = outcome.map(|reply| reply.usage).unwrap_or_default();
        let (input, output) = (usage.prompt_tokens, usage.completion_tokens);
        response["usage"] = json!({
            "total_tokens": input + output,
            "input_tokens": input,
            "output_tokens": output,
            "input_token_details":
                { "text_tokens": input, "audio_tokens": 0, "cached_tokens": usage.cached_tokens },
            "output_token_details": { "text_tokens": output, "audio_tokens": 0 },
        });
        to.outbox.send("response.done", json!({ "response": response }));
    }

    fn write(&mut self, more: &str, to: &mut Outlets) {
        if more.is_empty() {
            return;
        }
        let index = self.begin_message(to);
        let kind = match self.part() {
            Some(Content::Spoken { transcript, .. }) => {
                *transcript += more;
                "response.output_audio_transcript.delta"
            }
            Some(Content::Text(text)) => {
                *text += more;
                "response.output_text.delta"
            }
            _ => return,
        };
        self.send(kind, index, json!({ "content_index": 0, "delta": more }), to.outbox);
    }

    /// The transcript keeps pace with the audio, so a cancel leaves no words that were never sent.
    fn speak(&mut self, samples: &[f32], responder: &Responder, to: &mut Outlets) {
        let index = self.begin_message(to);
        for samples in samples.chunks(SAMPLES_PER_DELTA) {
            self.sent_samples += samples.len() as u64;
            let (sent, written) = (self.sent(), self.written());
            let mut end = written;
            if let Some(Content::Spoken { words, duration, .. }) = self.part() {
                let waiting = responder.words().iter().skip(words.len());
                words.extend(waiting.take_while(|word| word.start < sent).cloned());
                (*duration, end) = (sent, words.last().map_or(0, |word| word.bytes.end));
            }
            self.write(responder.text().get(written..end).unwrap_or_default(), to);
            let fields =
                json!({ "content_index": 0, "delta": media::to_base64(&to_s16le(samples)) });
            self.send("response.output_audio.delta", index, fields, to.outbox);
        }
    }

    fn call(&mut self, delta: &ToolCallDelta, reply: &Reply, to: &mut Outlets) {
        // One that a limit cut short is not in the reply, and must not be run.
        let Some(whole) = reply.tool_calls.get(delta.index) else { return };
        let index = usize::from(self.message.is_some()) + delta.index;
        if index == self.output.len() {
            self.end_open_item("completed", to);
            self.begin_item(Body::Call(ToolCall::new(&whole.id, &whole.name, "")), to);
        }
        if let Some(Item { body: Body::Call(call), .. }) = self.output.get_mut(index)
            && !delta.arguments.is_empty()
        {
            call.arguments += &delta.arguments;
            let fields = json!({ "call_id": whole.id, "delta": delta.arguments });
            self.send("response.function_call_arguments.delta", index, fields, to.outbox);
        }
    }

    fn begin_message(&mut self, to: &mut Outlets) -> usize {
        if let Some(index) = self.message {
            return index;
        }
        let index = self.begin_item(Body::Message(Role::Assistant, Vec::new()), to);
        let part = match self.settings.is_spoken {
            true => Content::Spoken {
                transcript: String::new(),
                words: Vec::new(),
                duration: Duration::ZERO,
            },
            false => Content::Text(String::new()),
        };
        let fields = json!({ "content_index": 0, "part": part_json(&part) });
        self.output[index].body = Body::Message(Role::Assistant, vec![part]);
        self.send("response.content_part.added", index, fields, to.outbox);
        *self.message.insert(index)
    }

    fn begin_item(&mut self, body: Body, to: &mut Outlets) -> usize {
        let (item, index) = (Item::new("in_progress", body), self.output.len());
        let shown =
            json!({ "response_id": self.id, "output_index": index, "item": item.to_json() });
        to.outbox.send("response.output_item.added", shown);
        if self.joins_conversation {
            let before = to.conversation.push(item.clone());
            let fields = json!({ "previous_item_id": before, "item": item.to_json() });
            to.outbox.send("conversation.item.added", fields);
        }
        self.output.push(item);
        index
    }

    fn end_open_item(&mut self, status: &'static str, to: &mut Outlets) {
        let Some(last) = self.output.last_mut().filter(|it| it.status == "in_progress") else {
            return;
        };
        last.status = status;
        let (item, index) = (last.clone(), self.output.len() - 1);
        let mut send = |kind, fields| self.send(kind, index, fields, to.outbox);
        match &item.body {
            Body::Message(_, content) => {
                for part in content {
                    if let Content::Spoken { transcript, .. } = part {
                        send("response.output_audio.done", json!({ "content_index": 0 }));
                        let fields = json!({ "content_index": 0, "transcript": transcript });
                        send("response.output_audio_transcript.done", fields);
                    } else {
                        let fields = json!({ "content_index": 0, "text": part.text() });
                        send("response.output_text.done", fields);
                    }
                    let fields = json!({ "content_index": 0, "part": part_json(part) });
                    send("response.content_part.done", fields);
                }
            }
            Body::Call(ToolCall { id, name, arguments, .. }) => {
                let fields = json!({ "call_id": id, "name": name, "arguments": arguments });
                send("response.function_call_arguments.done", fields);
            }
            Body::Output { .. } => {}
        }
        let shown =
            json!({ "response_id": self.id, "output_index": index, "item": item.to_json() });
        if let Ok(kept) = to.conversation.get(&item.id) {
            kept.clone_from(&item);
            let before = to.conversation.id_before(&item.id);
            let fields = json!({ "previous_item_id": before, "item": item.to_json() });
            to.outbox.send("conversation.item.done", fields);
        }
        to.outbox.send("response.output_item.done", shown);
    }

    fn send(&self, kind: &str, index: usize, mut fields: Value, outbox: &mut Outbox) {
        (fields["response_id"], fields["output_index"]) = (self.id.as_str().into(), index.into());
        fields["item_id"] = self.output[index].id.as_str().into();
        outbox.send(kind, fields);
    }

    fn part(&mut self) -> Option<&mut Content> {
        match &mut self.output[self.message?].body {
            Body::Message(_, content) => content.first_mut(),
            _ => None,
        }
    }

    /// The bytes of text that have been sent.
    fn written(&mut self) -> usize {
        self.part().map_or(0, |part| part.text().len())
    }

    fn sent(&self) -> Duration {
        Duration::from_secs(self.sent_samples) / SAMPLE_RATE
    }

    fn to_json(&self, status: &str) -> Value {
        let mut response = self.settings.to_json();
        let rest = [
            ("id", json!(self.id)),
            ("object", json!("realtime.response")),
            ("status", json!(status)),
            ("status_details", Value::Null),
            ("output", self.output.iter().map(Item::to_json).collect()),
            ("metadata", self.metadata.clone()),
            ("usage", Value::Null),
        ];
        rest.into_iter().for_each(|(name, value)| response[name] = value);
        response
    }
}

fn status_of(reply: &Reply) -> &'static str {
    match reply.finish_reason {
        FinishReason::Length | FinishReason::ContextFull => "incomplete",
        _ => "completed",
    }
}

fn part_json(part: &Content) -> Value {
    match part {
        Content::Spoken { transcript, .. } => json!({ "type": "audio", "transcript": transcript }),
        _ => json!({ "type": "text", "text": part.text() }),
    }
}
