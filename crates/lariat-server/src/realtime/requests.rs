//! The client's events. One that is refused changes nothing, and gets an error event.

use std::task::{Context, Waker};
use std::time::Duration;

use axum::http::StatusCode;
use lariat::{Listener, Pcm};
use serde_json::{Value, json};

use super::SAMPLE_RATE;
use super::item::Item;
use super::response::Response;
use super::session::Session;
use super::settings::ReplySettings;
use crate::error::{ApiError, FieldNames, Result};
use crate::routes::choose_voice;
use crate::wire::{Body, Fields, media};

/// Voice detection takes about 2 ms for this much, after which other sockets get their turn.
const SAMPLES_PER_TURN: usize = SAMPLE_RATE as usize;

impl Session {
    pub async fn receive(&mut self, json: &[u8]) {
        let mut cause = None;
        let handled = async {
            let mut event = Body::parse_event(json)?;
            cause = event.take("event_id")?;
            self.handle(event).await
        };
        if let Err(error) = handled.await {
            self.outbox.send_error(&error, cause);
        }
        // What the event has caused comes before the answer to the next. The socket polls again.
        self.advance(&mut Context::from_waker(Waker::noop()));
    }

    async fn handle(&mut self, mut event: Fields) -> Result {
        let kind: String = event.require("type")?;
        match kind.as_str() {
            "session.update" => {
                let session = event.require_object("session")?;
                event.finish()?;
                self.update(session).await
            }
            "input_audio_buffer.append" => self.append(event).await,
            "input_audio_buffer.commit" => {
                event.finish()?;
                self.listener()?.commit().map_err(|_| {
                    refused("input_audio_buffer_commit_empty", "the input audio buffer is empty")
                })
            }
            "input_audio_buffer.clear" => {
                event.finish()?;
                self.listener.as_mut().map_or(Ok(()), Listener::clear)?;
                self.turn_id = None;
                self.outbox.send("input_audio_buffer.cleared", json!({}));
                Ok(())
            }
            "conversation.item.create" => self.create_item(event),
            "conversation.item.truncate" => self.truncate_item(event),
            "conversation.item.retrieve" => {
                let id: String = event.require("item_id")?;
                let item = event.finish().and_then(|()| self.item(&id))?.to_json();
                self.outbox.send("conversation.item.retrieved", json!({ "item": item }));
                Ok(())
            }
            "conversation.item.delete" => {
                let id: String = event.require("item_id")?;
                event.finish().and_then(|()| self.conversation.remove(&id))?;
                self.outbox.send("conversation.item.deleted", json!({ "item_id": id }));
                Ok(())
            }
            "response.create" => self.create_response(event).await,
            "response.cancel" => {
                let id: Option<String> = event.take("response_id")?;
                event.finish()?;
                let named = self.response.as_mut().filter(|it| id.is_none_or(|id| id == it.id));
                let idle = || refused("response_cancel_not_active", "no such response is active");
                named.map(|response| response.cancel("client_cancelled")).ok_or_else(idle)
            }
            _ => Err(ApiError::invalid(
                "type",
                format!("{kind:?} is no event that this server takes"),
            )),
        }
    }

    async fn update(&mut self, mut session: Fields) -> Result {
        let (mut settings, model) = (self.settings.clone(), session.take::<String>("model")?);
        settings.update(session)?;
        self.check_model("session.model", model.as_ref(), &self.models.chat.model().name)?;
        self.check_reply(&mut settings.reply, "session").await?;
        if let Some(transcription) = &settings.transcription {
            let (recognizer, path) = (
                self.models.recognizer.as_ref().map_err(Clone::clone)?,
                "session.audio.input.transcription",
            );
            let own = &recognizer.model().name;
            self.check_model(&format!("{path}.model"), transcription.model.as_ref(), own)?;
            let names = ["language", "prompt"].iter();
            let names =
                names.fold(FieldNames::default(), |all, it| all.with(it, format!("{path}.{it}")));
            // Silence needs no pass of the model.
            let silence = Pcm::new(vec![0.0], SAMPLE_RATE);
            let checked = recognizer.engine.transcribe(silence, &transcription.options).await;
            checked.map_err(|error| ApiError::from_library(&error, &names))?;
        }
        self.settings = settings;
        self.apply_settings("session.updated")
    }

    /// A name that is not served, such as `whisper-1`, stands for the session's own model.
    fn check_model(&self, field: &str, given: Option<&String>, own: &str) -> Result {
        let is_other =
            |name: &&String| *name != own && self.app.models.iter().any(|it| it.name == **name);
        let reason = format!("this session uses {own}; the URL chooses the models");
        given.filter(is_other).map_or(Ok(()), |_| Err(ApiError::unsupported(field, reason)))
    }

    /// Finds the voice, and refuses now what every response would otherwise fail on.
    async fn check_reply(&mut self, reply: &mut ReplySettings, path: &str) -> Result {
        let output = format!("{path}.audio.output");
        let names = FieldNames::default()
            .with("speed", format!("{output}.speed"))
            .with("speaker", format!("{output}.voice"))
            .with("tools", format!("{path}.tools"))
            .with("tool_choice", format!("{path}.tool_choice"));
        let named = |error| ApiError::from_library(&error, &names);
        reply.text.validate().and(reply.speech.validate()).map_err(named)?;
        let old = &self.settings.reply;
        let is_changed = (&reply.voice, reply.speech.speed) != (&old.voice, old.speech.speed);
        match &self.models.voice {
            Err(error) if reply.is_spoken => Err(error.clone()),
            Ok(voice) if is_changed => {
                (reply.speech.voice, reply.speech.speaker) = (None, None);
                let chosen =
                    choose_voice(&self.app, voice.model(), &reply.voice, &mut reply.speech);
                chosen.await.map_err(|error| error.param(format!("{output}.voice")))?;
                self.voice(reply)?.check().await.map(drop).map_err(named)
            }
            _ => Ok(()),
        }
    }

    async fn append(&mut self, mut event: Fields) -> Result {
        let bytes = media::from_base64("audio", &event.require::<String>("audio")?)?;
        event.finish()?;
        let (pairs, []) = bytes.as_chunks() else {
            return Err(ApiError::invalid("audio", "it ends in half of a 16-bit sample"));
        };
        let samples = lariat_media::from_s16le(pairs);
        // Without detection there is no work to share out, and a refusal must take none of it.
        let step =
            if self.settings.turn_detection.is_some() { SAMPLES_PER_TURN } else { usize::MAX };
        for part in samples.chunks(step) {
            self.listener()?.push(part)?;
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    fn create_item(&mut self, mut event: Fields) -> Result {
        let after: Option<String> = event.take("previous_item_id")?;
        let mut fields = event.require_object("item")?;
        let item = Item::read(&mut fields)?;
        fields.finish().and(event.finish())?;
        let shown = item.to_json();
        let before = self.conversation.insert(item, after.as_deref())?;
        for kind in ["conversation.item.added", "conversation.item.done"] {
            self.outbox.send(kind, json!({ "previous_item_id": before, "item": shown }));
        }
        Ok(())
    }

    fn truncate_item(&mut self, mut event: Fields) -> Result {
        let (id, index): (String, usize) =
            (event.require("item_id")?, event.require("content_index")?);
        let end: u64 = event.require("audio_end_ms")?;
        event.finish()?;
        self.item(&id)?.truncate(index, Duration::from_millis(end))?;
        // The client has stopped playing it, so the rest would never be heard.
        if let Some(response) = &mut self.response
            && response.open_item(&id).is_some()
        {
            response.cancel("client_cancelled");
        }
        let fields = json!({ "item_id": id, "content_index": index, "audio_end_ms": end });
        self.outbox.send("conversation.item.truncated", fields);
        Ok(())
    }

    async fn create_response(&mut self, mut event: Fields) -> Result {
        let mut response = Response::new(self.settings.reply.clone());
        if let Some(mut fields) = event.object("response")? {
            let mut audio = fields.object("audio")?;
            response.settings.update(&mut fields, audio.as_mut())?;
            response.joins_conversation = match fields.take::<String>("conversation")?.as_deref() {
                None | Some("auto") => true,
                Some("none") => false,
                Some(_) => return Err(fields.invalid("conversation", "it must be auto or none")),
            };
            response.metadata = fields.value("metadata").unwrap_or_default();
            if let Some(items) = fields.take::<Vec<Value>>("input")? {
                response.input = Some(self.read_input(&fields, items)?);
            }
            audio.map_or(Ok(()), Fields::finish).and(fields.finish())?;
            self.check_reply(&mut response.settings, "response").await?;
        }
        event.finish().and_then(|()| self.conversation.check_room(0))?;
        self.await_cancelled().await;
        if let Some(active) = &self.response {
            let message = format!("the response {} is still active", active.id);
            return Err(refused("conversation_already_has_active_response", &message));
        }
        self.response.insert(response).announce(&mut self.outbox);
        Ok(())
    }

    /// Clients send a cancel and a new response together, without waiting for the first to end.
    async fn await_cancelled(&mut self) {
        let Some(id) =
            self.response.as_ref().filter(|it| it.is_cancelled()).map(|it| it.id.clone())
        else {
            return;
        };
        std::future::poll_fn(|context| {
            self.advance(context);
            let is_left = self.response.as_ref().is_some_and(|response| response.id == id);
            if is_left { std::task::Poll::Pending } else { std::task::Poll::Ready(()) }
        })
        .await;
    }

    fn read_input(&mut self, response: &Fields, items: Vec<Value>) -> Result<Vec<Item>> {
        let mut referred = std::collections::HashSet::new();
        let read = |(index, item): (usize, Value)| {
            let is_reference = item["type"] == "item_reference";
            let mut fields = Fields::at(format!("{}[{index}]", response.path("input")), item)?;
            let item = if is_reference {
                fields.accept(&["type"]);
                let id: String = fields.require("id")?;
                // Each is copied, so repeats could multiply the conversation's size.
                if !referred.insert(id.clone()) {
                    return Err(fields.invalid("id", "the input already has this item"));
                }
                self.item(&id).map_err(|error| error.param(fields.path("id")))?.clone()
            } else {
                Item::read(&mut fields)?
            };
            fields.finish().map(|()| item)
        };
        items.into_iter().enumerate().map(read).collect()
    }

    /// While an item is being written, its response has the latest of it.
    fn item(&mut self, id: &str) -> Result<&mut Item> {
        let open = self.response.as_mut().and_then(|response| response.open_item(id));
        open.map_or_else(|| self.conversation.get(id), Ok)
    }

    fn listener(&mut self) -> Result<&mut Listener> {
        let lack = || self.models.recognizer.as_ref().err().cloned();
        self.listener.as_mut().ok_or_else(|| lack().unwrap_or(lariat::Error::Closed.into()))
    }
}

fn refused(code: &'static str, message: &str) -> ApiError {
    ApiError::new(StatusCode::BAD_REQUEST, code, message)
}
