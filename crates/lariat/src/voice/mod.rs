//! A spoken conversation: a recogniser, a chat and a voice, joined so that each can be interrupted.
//!
//! `listener` and `responder` are its two halves, which the server's realtime route also uses.
//! `conversation` joins them on a thread of the session's own.

mod conversation;
mod inbox;
pub mod listener;
mod playback;
pub mod responder;
mod tools;
mod turn;

use std::fmt;
use std::sync::Arc;

use conversation::Conversation;
use inbox::{Command, Inbox};
use lariat_core::{Error, IntoMessages, Result, VoiceSessionOptions};
use playback::Playback;

use crate::{ChatSession, Engine, Task};

/// The app's end of a spoken conversation. Clones share it, so each device can have one.
///
/// [`push`](Self::push) what the microphone hears, and [`pull`](Self::pull) what the speakers are
/// to play. When the person speaks over a reply, its samples are dropped, its models stop, and the
/// chat's history keeps only the words that were pulled. Dropping the last clone ends the session.
///
/// ```
/// # let load = |model: lariat::ModelConfig| lariat::Engine::load(model.threads(1)).blocking().wait();
/// # let (recognizer, voice) = (load(lariat_fixtures::ASR.config())?, load(lariat_fixtures::TTS.config())?);
/// # let engine = load(lariat_fixtures::SMOLLM2.into())?;
/// # let (microphone, play) = ([[0.0; 480]], |_: &[f32]| ());
/// use lariat::{ChatSession, Event, VoiceSession, VoiceSessionOptions};
///
/// let chat = ChatSession::new(&engine).system("Answer in one short sentence.");
/// let options = VoiceSessionOptions::new();
/// let (session, task) = VoiceSession::start(&recognizer, &chat, &voice, 48_000, &options);
/// std::thread::spawn(move || {
///     let mut speech = [0.0; 480];
///     for heard in microphone {
///         session.blocking_push(&heard)?;
///         session.pull(&mut speech);
///         play(&speech);
///     }
///     Ok::<_, lariat::Error>(())
/// });
/// let mut task = task.blocking();
/// for event in &mut task {
///     match event {
///         Event::Transcript(turn) => println!("You: {}", turn.text),
///         Event::ReplyEnded(reply) => println!("Lariat: {}", reply.text),
///         Event::Error(error) => eprintln!("{error}"),
///         _ => {}
///     }
/// }
/// task.wait()?;
/// # Ok::<(), lariat::Error>(())
/// ```
#[derive(Clone)]
pub struct VoiceSession(Arc<Handle>);

/// Its drop tells the session's thread that nobody is left to play a reply.
struct Handle {
    inbox: Arc<Inbox>,
    playback: Arc<Playback>,
}

impl VoiceSession {
    /// Starts listening to mono samples at `sample_rate`. The replies are those of `chat`, with its
    /// options and tools, and each turn is added to its history. Tools run only while the task is
    /// being read or awaited.
    ///
    /// A turn that fails is an [`Event::Error`](crate::Event::Error), and the session goes on. The
    /// task fails only if a model refuses its job or its options, or an engine is closed.
    pub fn start(
        recognizer: &Engine,
        chat: &ChatSession,
        voice: &Engine,
        sample_rate: u32,
        options: &VoiceSessionOptions,
    ) -> (Self, Task<()>) {
        let (inbox, reader) = Inbox::new(sample_rate);
        let playback = Arc::<Playback>::default();
        let (relay, mut runner) = tools::channel();
        let made = Conversation::new(recognizer, chat, voice, sample_rate, options);
        let task = match made {
            Ok(conversation) => {
                let playback = Arc::clone(&playback);
                chat.engine().start_session(move |_, mailbox, cancel| {
                    conversation.run(&reader, &playback, &relay, &mailbox, cancel)
                })
            }
            Err(error) => Task::failed(error),
        };
        let task = task.polling(move |context| runner.poll(context));
        (Self(Arc::new(Handle { inbox, playback })), task)
    }

    /// Adds the microphone's samples, with full scale at -1 and 1. Push its silence too, since that
    /// is what ends a turn. It waits only while 30 seconds of them are queued.
    ///
    /// It is `InvalidInput`, and adds nothing, if one is not finite. Once the task has ended it is
    /// `Cancelled`, and the task's outcome tells why.
    pub async fn push(&self, samples: &[f32]) -> Result<()> {
        if let Some(index) = samples.iter().position(|sample| !sample.is_finite()) {
            return Err(Error::invalid("audio", format!("sample {index} is not a finite number")));
        }
        self.0.inbox.push(samples).await
    }

    /// Like [`push`](Self::push), for code that is not async.
    pub fn blocking_push(&self, samples: &[f32]) -> Result<()> {
        pollster::block_on(self.push(samples))
    }

    /// Fills `samples` with what is to be played next, and then with silence. It never waits, and
    /// returns how many are speech.
    ///
    /// What is pulled counts as heard, and is what the echo canceller listens for. So pull at the
    /// speakers' own pace, between replies too, and keep little of it buffered.
    pub fn pull(&self, samples: &mut [f32]) -> usize {
        let speech = self.0.playback.pull(samples);
        self.0.inbox.note_played(samples);
        speech
    }

    /// Adds typed messages, or the results of a reply's [`tool_calls`](crate::SpokenReply::tool_calls),
    /// and has them answered aloud. A reply that is under way is interrupted.
    pub fn send(&self, messages: impl IntoMessages) -> Result<()> {
        self.0.inbox.command(Command::Send(messages.into_messages()))
    }

    /// Ends the person's turn now, as the release of a push-to-talk button does. It does nothing if
    /// no turn is open.
    pub fn end_turn(&self) -> Result<()> {
        self.0.inbox.command(Command::EndTurn)
    }

    /// Stops the reply, as speech over it would. It does nothing if there is none.
    pub fn interrupt(&self) -> Result<()> {
        self.0.inbox.command(Command::Interrupt)
    }

    /// Ends the input. The task ends once the last turn has been answered, and that has been pulled.
    pub fn finish(&self) -> Result<()> {
        self.0.inbox.command(Command::Finish)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.inbox.abandon();
    }
}

impl fmt::Debug for VoiceSession {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("VoiceSession").finish_non_exhaustive()
    }
}
