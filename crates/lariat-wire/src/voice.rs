//! A voice session: the request that starts one.

use lariat::{
    ChatSession, Engine, Error, Message, Result, Task, TextOptions, VoiceSession,
    VoiceSessionOptions,
};
use schemars::SchemaGenerator;

use crate::call::Call;
use crate::input::Feed;
use crate::media::{Buffers, Media};
use crate::messages::{self, WireMessage};
use crate::method::{Method, method};
use crate::methods::{speaker_of, without_speaker};
use crate::session::Session;
use crate::started::Started;
use crate::target::Target;

pub struct Models {
    recognizer: Engine,
    session: Session,
    voice: Engine,
}

pub const TALK: Method<Models> = method!("talk"(
    models;
    sample_rate: u32;
    messages: Option<Vec<WireMessage>> => resolve_given,
    chat_options: Option<TextOptions> => checked,
    options: VoiceSessionOptions => checked_session,
    speaker: Option<Media> => speaker_of
) -> () {
    let mut options = options;
    options.speech.speaker = speaker;
    let (requests, chat) = models.session.for_task();
    let chat = chat_options.into_iter().fold(chat, ChatSession::options);
    let replaced = messages.map_or(Ok(()), |messages| chat.set_history(messages));
    let (session, task) = VoiceSession::start(&models.recognizer, &chat, &models.voice, sample_rate, &options);
    (requests, (Feed::Voice(session), replaced.map_or_else(|error| Task::ready(Err(error)), |()| task)))
});

/// Starts a voice session. `chat` is an engine, or a session whose history and tools it then uses.
pub fn talk(
    recognizer: Engine,
    chat: &Target,
    voice: Engine,
    request: &str,
    buffers: Vec<&[u8]>,
) -> Result<Started> {
    let session = match chat {
        Target::Engine(engine) => Session::new(engine, "{}")?,
        Target::Session(session) => Session::clone(session),
        Target::Task(_) => return Err(Error::invalid("chat", "it must be an engine or a session")),
    };
    (TALK.run)(&Models { recognizer, session, voice }, Call::new(request, buffers)?)
}

fn resolve_given(
    given: Option<Vec<WireMessage>>,
    buffers: &mut Buffers,
) -> Result<Option<Vec<Message>>> {
    given.map(|given| messages::resolve(given, buffers)).transpose()
}

fn checked(options: Option<TextOptions>, _: &mut Buffers) -> Result<Option<TextOptions>> {
    options.iter().try_for_each(TextOptions::validate).map(|()| options)
}

/// The schema has no place for a recording among the options.
fn checked_session(
    mut options: VoiceSessionOptions,
    buffers: &mut Buffers,
) -> Result<VoiceSessionOptions> {
    options.speech = without_speaker(options.speech, buffers)?;
    Ok(options)
}
