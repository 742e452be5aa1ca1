//! The bounded queue of samples between a caller and a live transcription.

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

/// Takes the samples of [`Engine::transcribe_live`](crate::Engine::transcribe_live). Drop it to
/// end the audio.
pub struct LiveAudio {
    queue: Arc<Queue>,
    capacity: usize,
}

/// The session's end. Dropping it releases a caller that is waiting for room.
pub struct Intake(Arc<Queue>);

#[derive(Default)]
struct Queue {
    state: Mutex<State>,
    filled: Condvar,
    /// A push that is waiting for room.
    pusher: AtomicWaker,
}

#[derive(Default)]
struct State {
    samples: Vec<f32>,
    /// One of the two ends is gone.
    is_closed: bool,
}

pub fn channel(sample_rate: u32) -> (LiveAudio, Intake) {
    let queue = Arc::<Queue>::default();
    let capacity = QUEUED_SECONDS.saturating_mul(sample_rate as usize);
    (LiveAudio { queue: Arc::clone(&queue), capacity }, Intake(queue))
}

impl LiveAudio {
    /// Adds samples, with full scale at -1 and 1. It waits while 30 seconds of them are queued.
    ///
    /// It is `InvalidInput`, and adds nothing, if one is not finite. Once the task has ended it is
    /// `Cancelled`, and the task's outcome tells why.
    pub async fn push(&mut self, mut samples: &[f32]) -> Result<()> {
        if let Some(index) = samples.iter().position(|sample| !sample.is_finite()) {
            return Err(Error::invalid("audio", format!("sample {index} is not a finite number")));
        }
        poll_fn(|context| {
            self.queue.pusher.register(context.waker());
            let mut state = self.queue.state.lock();
            if state.is_closed {
                return Poll::Ready(Err(Error::Cancelled));
            }
            let (now, later) =
                samples.split_at(samples.len().min(self.capacity - state.samples.len()));
            state.samples.extend(now);
            self.queue.filled.notify_one();
            samples = later;
            if later.is_empty() { Poll::Ready(Ok(())) } else { Poll::Pending }
        })
        .await
    }

    /// Like [`push`](Self::push), for code that is not async.
    pub fn blocking_push(&mut self, samples: &[f32]) -> Result<()> {
        pollster::block_on(self.push(samples))
    }
}

impl Intake {
    /// All that is queued, waiting up to `patience` for any. `None` after the end of the audio.
    pub fn take(&self, patience: Duration) -> Option<Vec<f32>> {
        let mut state = self.0.state.lock();
        let is_idle = |state: &mut State| state.samples.is_empty() && !state.is_closed;
        self.0.filled.wait_while_for(&mut state, is_idle, patience);
        let samples = std::mem::take(&mut state.samples);
        let is_over = state.is_closed && samples.is_empty();
        drop(state);
        self.0.pusher.wake();
        (!is_over).then_some(samples)
    }
}

impl Queue {
    fn close(&self) {
        self.state.lock().is_closed = true;
        self.filled.notify_one();
        self.pusher.wake();
    }
}

impl Drop for LiveAudio {
    fn drop(&mut self) {
        self.queue.close();
    }
}

impl Drop for Intake {
    fn drop(&mut self) {
        self.0.close();
    }
}

impl fmt::Debug for LiveAudio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveAudio").finish_non_exhaustive()
    }
}

#[test]
fn a_push_waits_for_room_and_is_released_by_the_end() {
    let (mut audio, intake) = channel(1_000);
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
