//! The bounded queue of samples or text between a caller and a live session.

use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use atomic_waker::AtomicWaker;
use lariat_core::{Error, Result};
use parking_lot::{Condvar, Mutex};

/// How far the caller may run ahead of the transcription.
const QUEUED_SECONDS: usize = 30;
/// And of the speech. It is a day's talk, so a caller can push a whole reply before it reads any.
const QUEUED_CHARACTERS: usize = 1 << 20;

/// Takes the samples of [`Engine::transcribe_live`](crate::Engine::transcribe_live). Drop it to
/// end the audio.
pub struct LiveAudio(Feed<f32>);

/// Takes the text of [`Engine::speak_live`](crate::Engine::speak_live). Drop it to end the text.
pub struct LiveText(Feed<char>);

/// The caller's end.
struct Feed<T> {
    queue: Arc<Queue<T>>,
    capacity: usize,
}

/// The session's end. Dropping it releases a caller that is waiting for room.
pub struct Intake<T>(Arc<Queue<T>>);

#[derive(Default)]
struct Queue<T> {
    state: Mutex<State<T>>,
    filled: Condvar,
    /// A push that is waiting for room.
    pusher: AtomicWaker,
}

#[derive(Default)]
struct State<T> {
    items: Vec<T>,
    /// One of the two ends is gone.
    is_closed: bool,
}

pub fn of_audio(sample_rate: u32) -> (LiveAudio, Intake<f32>) {
    let (feed, intake) = channel(QUEUED_SECONDS.saturating_mul(sample_rate as usize));
    (LiveAudio(feed), intake)
}

pub fn of_text() -> (LiveText, Intake<char>) {
    let (feed, intake) = channel(QUEUED_CHARACTERS);
    (LiveText(feed), intake)
}

fn channel<T: Default>(capacity: usize) -> (Feed<T>, Intake<T>) {
    let queue = Arc::<Queue<T>>::default();
    (Feed { queue: Arc::clone(&queue), capacity }, Intake(queue))
}

impl LiveAudio {
    /// Adds samples, with full scale at -1 and 1. It waits while 30 seconds of them are queued.
    ///
    /// It is `InvalidInput`, and adds nothing, if one is not finite. Once the task has ended it is
    /// `Cancelled`, and the task's outcome tells why.
    pub async fn push(&mut self, samples: &[f32]) -> Result<()> {
        if let Some(index) = samples.iter().position(|sample| !sample.is_finite()) {
            return Err(Error::invalid("audio", format!("sample {index} is not a finite number")));
        }
        self.0.push(samples).await
    }

    /// Like [`push`](Self::push), for code that is not async.
    pub fn blocking_push(&mut self, samples: &[f32]) -> Result<()> {
        pollster::block_on(self.push(samples))
    }
}

impl LiveText {
    /// Adds text, which may be a part of a word. It waits while a million characters are queued.
    ///
    /// Once the task has ended it is `Cancelled`, and the task's outcome tells why.
    pub async fn push(&mut self, text: &str) -> Result<()> {
        self.0.push(&text.chars().collect::<Vec<_>>()).await
    }

    /// Like [`push`](Self::push), for code that is not async.
    pub fn blocking_push(&mut self, text: &str) -> Result<()> {
        pollster::block_on(self.push(text))
    }
}

impl<T: Copy> Feed<T> {
    async fn push(&self, mut items: &[T]) -> Result<()> {
        poll_fn(|context| {
            self.queue.pusher.register(context.waker());
            let mut state = self.queue.state.lock();
            if state.is_closed {
                return Poll::Ready(Err(Error::Cancelled));
            }
            let (now, later) = items.split_at(items.len().min(self.capacity - state.items.len()));
            state.items.extend(now);
            self.queue.filled.notify_one();
            items = later;
            if later.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }
}

impl<T> Intake<T> {
    /// All that is queued, waiting up to `patience` for any. `None` after the end of the input.
    pub fn take(&self, patience: Duration) -> Option<Vec<T>> {
        let mut state = self.0.state.lock();
        let is_idle = |state: &mut State<T>| state.items.is_empty() && !state.is_closed;
        self.0.filled.wait_while_for(&mut state, is_idle, patience);
        let items = std::mem::take(&mut state.items);
        let is_over = state.is_closed && items.is_empty();
        drop(state);
        self.0.pusher.wake();
        (!is_over).then_some(items)
    }
}

impl<T> Queue<T> {
    fn close(&self) {
        self.state.lock().is_closed = true;
        self.filled.notify_one();
        self.pusher.wake();
    }
}

impl<T> Drop for Feed<T> {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl<T> Drop for Intake<T> {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl fmt::Debug for LiveText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveText").finish_non_exhaustive()
    }
}

impl fmt::Debug for LiveAudio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveAudio").finish_non_exhaustive()
    }
}

#[test]
fn a_push_waits_for_room_and_is_released_by_the_end() {
    let (mut audio, intake) = of_audio(1_000);
    let samples = vec![0.0; 100_000];
    let mut push = std::pin::pin!(audio.push(&samples));
    let mut poll =
        || push.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    for _ in 0..2 {
        assert!(poll().is_pending() && poll().is_pending());
        assert_eq!(intake.take(Duration::ZERO).map(|taken| taken.len()), Some(30_000));
    }
    drop(intake);
    assert_eq!(poll(), Poll::Ready(Err(Error::Cancelled)));
}
