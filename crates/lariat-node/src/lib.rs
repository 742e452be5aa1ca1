//! `lariat-wire` as a Node-API module. `bindings/javascript` is its only user, and no call waits.
#![allow(unsafe_code, missing_docs, reason = "both are in the code that napi's macros write")]
#![allow(clippy::undocumented_unsafe_blocks, reason = "the same")]

use std::sync::Arc;
use std::task::{Poll, Wake};

use lariat::{Engine, Error, Event};
use lariat_wire::{Polled, Reader, Session, Started, Target, failure_json};
use napi::Status;
use napi::bindgen_prelude::{Float32Array, Function, Uint8Array};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode};
use napi_derive::napi;

type Result<T> = napi::Result<T>;
/// It is weak, so it keeps no program alive.
type Callback = ThreadsafeFunction<u32, (), u32, Status, false, true>;

/// An engine, a session or a task. The garbage collector drops it, which closes or cancels it.
#[napi]
pub struct Handle {
    target: Target,
    reader: Option<Reader>,
}

/// The next event of a task.
#[napi(object, object_from_js = false)]
pub struct Delivery {
    pub json: String,
    pub samples: Option<Float32Array>,
}

/// Calls a function on JavaScript's thread with the number that a poll gave.
#[napi]
pub struct Waker {
    callback: Arc<Callback>,
}

struct Wakeup(Arc<Callback>, u32);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.0.call(self.1, ThreadsafeFunctionCallMode::NonBlocking);
    }
}

#[napi]
impl Waker {
    #[napi(constructor, catch_unwind)]
    pub fn new(wake: Function<u32, ()>) -> Result<Self> {
        let callback = wake.build_threadsafe_function().weak::<true>().callee_handled::<false>();
        Ok(Self { callback: Arc::new(callback.build()?) })
    }
}

#[napi]
impl Handle {
    #[napi(factory, catch_unwind)]
    pub fn engine(config: String) -> Result<Self> {
        let engine = Engine::new(lariat_wire::engine_config(&config).map_err(thrown)?);
        Ok(Self { target: Target::Engine(engine), reader: None })
    }

    #[napi(factory, catch_unwind)]
    pub fn manage(method: String, request: String) -> Result<Self> {
        task(lariat_wire::manage(&method, &request))
    }

    #[napi(factory, catch_unwind)]
    pub fn talk(
        recognizer: &Handle,
        chat: &Handle,
        voice: &Handle,
        request: String,
        buffers: Vec<Uint8Array>,
    ) -> Result<Self> {
        let (recognizer, voice) = (recognizer.as_engine()?.clone(), voice.as_engine()?.clone());
        task(lariat_wire::talk(recognizer, &chat.target, voice, &request, slices(&buffers)))
    }

    #[napi(catch_unwind)]
    pub fn session(&self, config: String) -> Result<Handle> {
        let session = Session::new(self.as_engine()?, &config).map_err(thrown)?;
        Ok(Self { target: Target::Session(session.into()), reader: None })
    }

    #[napi(catch_unwind)]
    pub fn start(
        &self,
        method: String,
        request: String,
        buffers: Vec<Uint8Array>,
    ) -> Result<Handle> {
        task(self.target.start(&method, &request, slices(&buffers)))
    }

    /// Null if there is no event yet. `waker` then gets `id` when there may be one.
    #[napi(catch_unwind)]
    pub fn poll(&mut self, waker: &Waker, id: u32) -> Result<Option<Delivery>> {
        let waker = Arc::new(Wakeup(Arc::clone(&waker.callback), id)).into();
        let polled =
            match self.reader.as_mut().map_or(Poll::Ready(None), |reader| reader.poll(&waker)) {
                Poll::Pending => return Ok(None),
                Poll::Ready(polled) => {
                    polled.ok_or_else(|| thrown(Error::invalid("task", "it has ended")))?
                }
            };
        let json = polled.to_json().unwrap_or_else(|error| failure_json(&error));
        let samples = if let Polled::Event(Event::Audio(audio)) = polled {
            Some(audio.samples.into())
        } else {
            None
        };
        Ok(Some(Delivery { json, samples }))
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        if let Target::Task(task) = &self.target {
            task.cancel();
        }
    }

    /// Gives `count` samples to play, and how many of them are speech.
    #[napi(catch_unwind)]
    pub fn pull_audio(&self, count: u32) -> Result<(Float32Array, u32)> {
        let Target::Task(task) = &self.target else {
            return Err(thrown(Error::invalid("task", "it is none")));
        };
        let mut samples = vec![0.0; count as usize];
        let speech = task.input().voice().map_err(thrown)?.pull(&mut samples);
        Ok((samples.into(), speech as u32))
    }

    fn as_engine(&self) -> Result<&Engine> {
        let Target::Engine(engine) = &self.target else {
            return Err(thrown(Error::invalid("engine", "it is none")));
        };
        Ok(engine)
    }
}

fn task(started: lariat::Result<Started>) -> Result<Handle> {
    let Started { reader, controls } = started.map_err(thrown)?;
    Ok(Handle { target: Target::Task(controls), reader: Some(reader) })
}

fn slices(buffers: &[Uint8Array]) -> Vec<&[u8]> {
    buffers.iter().map(AsRef::as_ref).collect()
}

/// Its message is the JSON of a `failed` event, from which JavaScript makes the typed error.
fn thrown(error: Error) -> napi::Error {
    napi::Error::from_reason(failure_json(&error))
}
