//! A voice session: the request that starts one, and the methods that steer it.

use lariat::{ChatSession, Engine, Result, Task, TextOptions, VoiceSession, VoiceSessionOptions};
use schemars::SchemaGenerator;

use crate::call::{Call, Started};
use crate::media::{Buffers, Media};
use crate::messages::{self, WireMessage};
use crate::method::{Method, method};
use crate::methods::{find, speaker_of, without_speaker};

/// The engines of a session's three models.
pub struct Engines {
    /// It writes down what the person says.
    pub recognizer: Engine,
    /// It writes the replies.
    pub chat: Engine,
    /// It speaks them.
    pub voice: Engine,
}

pub const TALK: Method<Engines> = method!("talk"(
    engines;
    sample_rate: u32;
    messages: Vec<WireMessage> => messages::resolve,
    chat_options: TextOptions => checked,
    options: VoiceSessionOptions => checked_session,
    speaker: Option<Media> => speaker_of
) -> () {
    let mut options = options;
    options.speech.speaker = speaker;
    let chat = ChatSession::new(&engines.chat).options(chat_options);
    // Only a turn that is running could refuse this.
    let _ = chat.set_history(messages);
    VoiceSession::start(&engines.recognizer, &chat, &engines.voice, sample_rate, &options)
});

/// Each is over as soon as the session has been told.
pub const ON_SESSION: &[Method<VoiceSession>] = &[
    method!("send"(session; messages: Vec<WireMessage> => messages::resolve) -> () {
        Task::ready(session.send(messages))
    }),
    method!("end_turn"(session) -> () { Task::ready(session.end_turn()) }),
    method!("interrupt"(session) -> () { Task::ready(session.interrupt()) }),
];

/// Starts a voice session.
pub fn talk(engines: &Engines, request: &str) -> Result<Started> {
    (TALK.run)(engines, Call::new(request, Vec::new())?)
}

/// Calls a method of a voice session.
pub fn control(session: &VoiceSession, method: &str, request: &str) -> Result<()> {
    let call = Call::new(request, Vec::new())?;
    let started = (find(ON_SESSION, method, "lariat_control")?.run)(session, call)?;
    started.task.blocking().wait().map(drop)
}

fn checked(options: TextOptions, _: &mut Buffers) -> Result<TextOptions> {
    options.validate().map(|()| options)
}

/// The schema has no place for a recording among the options.
fn checked_session(
    mut options: VoiceSessionOptions,
    buffers: &mut Buffers,
) -> Result<VoiceSessionOptions> {
    options.speech = without_speaker(options.speech, buffers)?;
    Ok(options)
}
