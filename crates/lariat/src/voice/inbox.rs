//! The bounded queue from an app to its voice session. It keeps samples and commands in order.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use atomic_waker::AtomicWaker;
use lariat_core::{Error, Message, Result};
use parking_lot::Mutex;

/// How far the microphone may run ahead of the session.
const QUEUED_SECONDS: usize = 30;
/// A long push is taken in parts, so that a reply and a cancel are attended to between them.
const PARTS_PER_SECOND: usize = 10;
const MOST_COMMANDS: usize = 256;
/// Played samples wait for an echo canceller that is a moment behind, but not for one that is stuck.
const MOST_PLAYED: usize = 1 << 18;

pub enum Command {
    Listen(Vec<f32>),
    Send(Vec<Message>),
    EndTurn,
    Interrupt,
    Finish,
}

pub struct Inbox {
    state: Mutex<State>,
    sample_rate: usize,
    reader: AtomicWaker,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Command>,
    /// How many samples are in the queue, and how many other commands.
    samples: usize,
    commands: usize,
    played: Vec<f32>,
    /// Pushes that are waiting for room.
    pushers: Vec<Waker>,
    is_finished: bool,
    has_ended: bool,
    is_abandoned: bool,
}

/// The session's end. Dropping it releases the pushes that are waiting.
pub struct Reader(Arc<Inbox>);

impl Inbox {
    pub fn new(sample_rate: u32) -> (Arc<Self>, Reader) {
        let (state, reader) = Default::default();
        let inbox = Arc::new(Self { state, sample_rate: sample_rate as usize, reader });
        (Arc::clone(&inbox), Reader(inbox))
    }

    pub async fn push(&self, mut samples: &[f32]) -> Result<()> {
        poll_fn(|context| {
            let mut state = self.state.lock();
            state.check_open()?;
            let room = QUEUED_SECONDS * self.sample_rate - state.samples;
            let (now, later) = samples.split_at(samples.len().min(room));
            let parts = now.chunks(self.sample_rate / PARTS_PER_SECOND);
            state.queue.extend(parts.map(|part| Command::Listen(part.to_vec())));
            (state.samples, samples) = (state.samples + now.len(), later);
            if !later.is_empty() && !state.pushers.iter().any(|it| it.will_wake(context.waker())) {
                state.pushers.push(context.waker().clone());
            }
            drop(state);
            self.reader.wake();
            if later.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }

    pub fn command(&self, command: Command) -> Result<()> {
        let mut state = self.state.lock();
        // The last reply can still be stopped.
        if state.has_ended || !matches!(command, Command::Interrupt) {
            state.check_open()?;
        }
        if state.commands >= MOST_COMMANDS {
            return Err(Error::busy(MOST_COMMANDS));
        }
        state.is_finished |= matches!(command, Command::Finish);
        state.commands += 1;
        state.queue.push_back(command);
        drop(state);
        self.reader.wake();
        Ok(())
    }

    pub fn note_played(&self, samples: &[f32]) {
        let mut state = self.state.lock();
        if state.played.len() < MOST_PLAYED {
            state.played.extend(samples);
        }
    }

    pub fn abandon(&self) {
        self.state.lock().is_abandoned = true;
        self.reader.wake();
    }
}

impl State {
    fn check_open(&self) -> Result<()> {
        match (self.has_ended, self.is_finished) {
            (true, _) => Err(Error::Cancelled),
            (_, true) => Err(Error::invalid("session", "its input has been finished")),
            _ => Ok(()),
        }
    }
}

impl Reader {
    pub fn poll(&self, context: &mut Context<'_>) -> Poll<Command> {
        self.0.reader.register(context.waker());
        let mut state = self.0.state.lock();
        let Some(command) = state.queue.pop_front() else { return Poll::Pending };
        match &command {
            Command::Listen(samples) => state.samples -= samples.len(),
            _ => state.commands -= 1,
        }
        let pushers = std::mem::take(&mut state.pushers);
        drop(state);
        pushers.into_iter().for_each(Waker::wake);
        Poll::Ready(command)
    }

    /// All that has been pulled since the last call.
    pub fn take_played(&self) -> Vec<f32> {
        self.0.state.lock().played.drain(..).collect()
    }

    /// Whether the app has dropped its last handle.
    pub fn is_abandoned(&self) -> bool {
        self.0.state.lock().is_abandoned
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.has_ended = true;
        let pushers = std::mem::take(&mut state.pushers);
        drop(state);
        pushers.into_iter().for_each(Waker::wake);
    }
}

#[test]
fn a_push_waits_for_room_and_keeps_its_place_among_commands() {
    let ((inbox, reader), samples) = (Inbox::new(1_000), vec![0.0; 30_050]);
    let context = &mut Context::from_waker(Waker::noop());
    let mut push = std::pin::pin!(inbox.push(&samples));
    assert!(push.as_mut().poll(context).is_pending());
    assert!(
        matches!(reader.poll(context), Poll::Ready(Command::Listen(part)) if part.len() == 100)
    );
    assert_eq!(push.poll(context), Poll::Ready(Ok(())));
    inbox.command(Command::Finish).unwrap();
    assert!(inbox.command(Command::EndTurn).is_err() && inbox.command(Command::Interrupt).is_ok());

    let mut taken = 100;
    while let Poll::Ready(Command::Listen(part)) = reader.poll(context) {
        taken += part.len();
    }
    assert_eq!(taken, samples.len());
    drop(reader);
    assert_eq!(inbox.command(Command::Interrupt), Err(Error::Cancelled));
}
