//! One session: turns the person's speech into items, and starts and ends responses.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use lariat::{Error, Feature, Heard, Listener, Responder, Role, Transcript, Voice};
use serde_json::json;

use super::conversation::{Conversation, Prompt};
use super::item::{Body, Content, Item};
use super::models::{Held, Models};
use super::outbox::Outbox;
use super::response::{Outlets, Response, Work};
use super::settings::{ReplySettings, Settings};
use super::{SAMPLE_RATE, new_id};
use crate::app::App;
use crate::error::{ApiError, FieldNames, Result};

pub struct Session {
    pub outbox: Outbox,
    pub(super) app: Arc<App>,
    pub(super) id: String,
    pub(super) models: Models,
    pub(super) settings: Settings,
    pub(super) conversation: Conversation,
    /// Absent if the server has no recogniser.
    pub(super) listener: Option<Listener>,
    /// The id that the open turn's item will have.
    pub(super) turn_id: Option<String>,
    /// The items whose words are still to come, and whether silence ended each.
    unwritten: VecDeque<(String, bool)>,
    /// A turn has ended that the server is to answer by itself.
    is_due: bool,
    pub(super) response: Option<Response>,
    /// A reply that was begun in a pause. It is used if a response then asks for just that.
    draft: Option<(ReplySettings, Work)>,
}

impl Session {
    pub fn new(app: &Arc<App>, models: Models) -> Result<Self> {
        let listener =
            models.recognizer.as_ref().ok().map(|it| Listener::new(&it.engine, SAMPLE_RATE));
        let mut session = Self {
            outbox: Outbox::default(),
            app: Arc::clone(app),
            id: new_id("sess"),
            settings: Settings::new(models.voice.is_ok()),
            conversation: Conversation::default(),
            listener: listener.transpose()?,
            models,
            turn_id: None,
            unwritten: VecDeque::new(),
            is_due: false,
            response: None,
            draft: None,
        };
        session.apply_settings("session.created")?;
        Ok(session)
    }

    /// Passes the settings on to the listener, and shows them in an event of this `kind`.
    pub(super) fn apply_settings(&mut self, kind: &str) -> Result {
        let Settings { transcription, turn_detection, .. } = &self.settings;
        if let Some(listener) = &mut self.listener {
            let options = transcription.as_ref().map(|it| it.options.clone());
            listener.transcribe_with(&options.unwrap_or_default());
            listener.detect(turn_detection.as_ref().map(|it| (it.detector.clone(), it.prefix)))?;
        }
        let shown = self.settings.to_json(&self.id, &self.models.chat.model().name);
        self.outbox.send(kind, json!({ "session": shown }));
        Ok(())
    }

    /// Ends when the server wants one of the session's models back.
    pub fn lost(&self) -> impl Future<Output = ApiError> + use<> {
        self.models.lost()
    }

    /// Whether a turn that has ended has not had its whole response.
    pub fn is_busy(&self) -> bool {
        self.response.is_some() || !self.unwritten.is_empty()
    }

    pub fn is_behind(&self) -> bool {
        self.listener.as_ref().is_some_and(Listener::is_behind)
    }

    /// Puts all that has happened into the outbox.
    pub fn advance(&mut self, context: &mut Context) {
        while let Some(Poll::Ready(heard)) = self.listener.as_mut().map(|it| it.poll(context)) {
            self.hear(heard);
        }
        if let Some((_, draft)) = &mut self.draft {
            draft.responder.advance(context, Duration::ZERO);
        }
        while self.advance_response(context) {}
    }

    fn hear(&mut self, heard: Heard) {
        let detection = self.settings.turn_detection.clone();
        match heard {
            Heard::Started(time) => {
                let prefix = detection.as_ref().map(|it| it.prefix).unwrap_or_default();
                let fields = json!({
                    "audio_start_ms": time.saturating_sub(prefix).as_millis(),
                    "item_id": self.turn_id.insert(new_id("item")),
                });
                self.outbox.send("input_audio_buffer.speech_started", fields);
                if detection.is_some_and(|it| it.interrupts_response) {
                    self.response.iter_mut().for_each(|response| response.cancel("turn_detected"));
                }
            }
            Heard::Draft(text) if self.response.is_none() => {
                let said = Item::new("completed", heard_body(Some(text)));
                let reply = &self.settings.reply;
                let prompt =
                    Prompt::new(&reply.instructions, self.conversation.visible().chain([&said]));
                let work = detection
                    .is_some_and(|it| it.creates_response)
                    .then(|| self.start(reply, prompt));
                self.draft = work.and_then(Result::ok).map(|work| (reply.clone(), work));
            }
            Heard::Draft(_) => {}
            Heard::Resumed => self.draft = None,
            Heard::Stopped(time) => {
                let silence = detection.map(|it| it.detector.min_silence).unwrap_or_default();
                self.end_turn(time + silence, true);
            }
            Heard::Committed(time) => self.end_turn(time, false),
            Heard::Transcribed(outcome) => self.write_down(outcome),
        }
    }

    fn end_turn(&mut self, time: Duration, by_silence: bool) {
        let mut item = Item::new("completed", heard_body(None));
        if let Some(id) = self.turn_id.take() {
            let fields = json!({ "audio_end_ms": time.as_millis(), "item_id": id });
            self.outbox.send("input_audio_buffer.speech_stopped", fields);
            item.id = id;
        }
        self.unwritten.push_back((item.id.clone(), by_silence));
        if let Err(error) = self.conversation.check_room(0) {
            return self.outbox.send_error(&error, None);
        }
        let (id, shown) = (item.id.clone(), item.to_json());
        let before = self.conversation.push(item);
        let fields = json!({ "previous_item_id": before, "item_id": id });
        self.outbox.send("input_audio_buffer.committed", fields);
        for kind in ["conversation.item.added", "conversation.item.done"] {
            self.outbox.send(kind, json!({ "previous_item_id": before, "item": shown }));
        }
    }

    fn write_down(&mut self, outcome: lariat::Result<Transcript>) {
        let Some((id, by_silence)) = self.unwritten.pop_front() else { return };
        let is_shown = self.settings.transcription.is_some();
        let mut fields = json!({ "item_id": id, "content_index": 0 });
        count(self.models.recognizer.as_ref().ok(), &outcome);
        let transcript = match outcome {
            Ok(transcript) => transcript,
            Err(error) => {
                let error = ApiError::from(error);
                if is_shown {
                    fields["error"] = error.to_json()["error"].take();
                    self.outbox.send("conversation.item.input_audio_transcription.failed", fields);
                }
                // A response that waits for these words would answer something else.
                return match self.response.take_if(|response| response.is_waiting()) {
                    Some(response) => response.end(Err(error), &mut self.outlets()),
                    None => self.outbox.send_error(&error, None),
                };
            }
        };
        if let Ok(item) = self.conversation.get(&id) {
            item.body = heard_body(Some(transcript.text.clone()));
            let answers =
                self.settings.turn_detection.as_ref().is_some_and(|it| it.creates_response);
            self.is_due |= by_silence && answers && !transcript.text.is_empty();
        }
        if is_shown {
            let mut piece = fields.clone();
            piece["delta"] = transcript.text.as_str().into();
            self.outbox.send("conversation.item.input_audio_transcription.delta", piece);
            fields["usage"] =
                json!({ "type": "duration", "seconds": transcript.duration.as_secs_f64() });
            fields["transcript"] = transcript.text.into();
            self.outbox.send("conversation.item.input_audio_transcription.completed", fields);
        }
    }

    /// Whether one has ended, so that the next may be due.
    fn advance_response(&mut self, context: &mut Context) -> bool {
        let is_speaking = self.listener.as_ref().is_some_and(Listener::is_speaking);
        if self.is_due && !self.is_busy() && !is_speaking {
            self.response
                .insert(Response::new(self.settings.reply.clone()))
                .announce(&mut self.outbox);
        }
        let Some(mut response) = self.response.take() else { return false };
        if response.is_waiting() && self.unwritten.is_empty() {
            self.is_due &= response.input.is_some() || !response.joins_conversation;
            match self.work_for(&response) {
                Ok(work) => response.begin(work),
                Err(error) => {
                    response.end(Err(error), &mut self.outlets());
                    return true;
                }
            }
        }
        let Some(outcome) = response.advance(context, &mut self.outlets()) else {
            self.response = Some(response);
            return false;
        };
        count(Some(&self.models.chat), &outcome);
        let names =
            FieldNames::default().with("messages", "conversation").with(Feature::Tools, "tools");
        response.end(
            outcome.map_err(|error| ApiError::from_library(&error, &names)),
            &mut self.outlets(),
        );
        true
    }

    fn work_for(&mut self, response: &Response) -> Result<Work> {
        let Response { settings, input, .. } = response;
        let mut prompt = match input {
            Some(items) => Prompt::new(&settings.instructions, items.iter()),
            None => Prompt::new(&settings.instructions, self.conversation.visible()),
        };
        // Apps have the model speak first, by its instructions alone. Templates need a user's turn.
        if prompt.messages.iter().all(|message| message.role == Role::System) {
            prompt.messages.push(lariat::Message::user("Hello."));
        }
        match self.draft.take() {
            Some((drafted, work))
                if drafted == *settings && work.prompt.messages == prompt.messages =>
            {
                Ok(Work { prompt, ..work })
            }
            _ => self.start(settings, prompt),
        }
    }

    fn start(&self, settings: &ReplySettings, prompt: Prompt) -> Result<Work> {
        let voice = settings.is_spoken.then(|| self.voice(settings)).transpose()?;
        let chat = self.models.chat.engine.chat_with(&prompt.messages, &settings.text);
        let responder = Responder::new(chat.timeout(self.app.config.request_timeout), voice);
        Ok(Work { prompt, responder })
    }

    pub(super) fn voice(&self, settings: &ReplySettings) -> Result<Voice> {
        let Held { engine, .. } = self.models.voice.as_ref().map_err(Clone::clone)?;
        Ok(Voice::new(engine, &self.models.chat.engine, &settings.speech, SAMPLE_RATE)?)
    }

    fn outlets(&mut self) -> Outlets<'_> {
        Outlets { outbox: &mut self.outbox, conversation: &mut self.conversation }
    }
}

fn heard_body(transcript: Option<String>) -> Body {
    Body::Message(Role::User, vec![Content::Heard(transcript)])
}

/// Adds a turn's request to the metrics, and its failure to the log.
fn count<T>(held: Option<&Held>, outcome: &lariat::Result<T>) {
    let Some(model) = held.map(Held::model) else { return };
    let ending = match outcome {
        Ok(_) => "ok",
        Err(Error::Cancelled) => "cancelled",
        Err(error) => model.log_failure(error, &FieldNames::default()).code,
    };
    model.metrics.requests.with_label_values(&[model.name.as_str(), ending]).inc();
}
