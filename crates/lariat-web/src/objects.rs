//! The engines, sessions and tasks that the page holds by number.

use std::collections::HashMap;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::task::{Poll, Wake, Waker};

use lariat::{Engine, Error, Event, Health, ModelInfo, Result};
use lariat_wire::{Controls, Polled, Reader, Session, Started, Target, failure_json};

use crate::frames::{self, Frame};
use crate::protocol::{Header, Id, Order, Reply};

pub enum Input {
    Frame(Frame),
    Woken(Id),
    End,
}

pub struct Objects<W> {
    /// The page has not waited to hear of bad settings, so each use of such an object fails.
    engines: HashMap<Id, Result<Watched>>,
    sessions: HashMap<Id, Result<Chat>>,
    tasks: HashMap<Id, Running>,
    inputs: Sender<Input>,
    replies: W,
}

struct Watched {
    engine: Engine,
    /// What the page was last told.
    status: (Health, Option<u32>, Option<Arc<ModelInfo>>),
}

struct Chat {
    session: Target,
    edit: u32,
    /// Why an edit was refused. The next call fails with it, and does not run on the old history.
    refusal: Option<Error>,
}

struct Running {
    controls: Controls,
    reader: Reader,
    credit: usize,
    /// The session whose history it changes.
    session: Id,
}

struct Wakeup(Sender<Input>, Id);

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        let _ = self.0.send(Input::Woken(self.1));
    }
}

impl<W: Write> Objects<W> {
    pub fn new(inputs: Sender<Input>, replies: W) -> Self {
        let (engines, sessions, tasks) = Default::default();
        Self { engines, sessions, tasks, inputs, replies }
    }

    pub fn obey(&mut self, frame: &Frame) -> io::Result<()> {
        let [header, json, buffers @ ..] = &frame[..] else {
            return Err(io::Error::other("a frame has too few parts"));
        };
        let Header { id, order } = serde_json::from_slice(header)?;
        let json = str::from_utf8(json).map_err(io::Error::other)?;
        let buffers = buffers.iter().map(Vec::as_slice).collect();
        match order {
            Order::Engine => {
                let engine = lariat_wire::engine_config(json).map(Engine::new);
                let watched = engine.map(|engine| Watched { engine, status: Default::default() });
                self.engines.insert(id, watched);
            }
            Order::Session { engine } => {
                let session = self.engine(engine).and_then(|engine| Session::new(&engine, json));
                let session = session.map(|session| Target::Session(session.into()));
                self.sessions
                    .insert(id, session.map(|session| Chat { session, edit: 0, refusal: None }));
            }
            Order::Manage { method } => self.begin(id, id, lariat_wire::manage(&method, json))?,
            Order::Start { target, method } => {
                let started = self.target(target).and_then(|it| it.start(&method, json, buffers));
                self.begin(id, target, started)?;
            }
            Order::Talk { recognizer, session, voice } => {
                let started = self.target(session).and_then(|chat| {
                    lariat_wire::talk(
                        self.engine(recognizer)?,
                        &chat,
                        self.engine(voice)?,
                        json,
                        buffers,
                    )
                });
                self.begin(id, session, started)?;
            }
            Order::SetHistory { edit } => {
                if let Some(Ok(chat)) = self.sessions.get_mut(&id) {
                    let refusal = at_once(&chat.session, "set_history", json, buffers).err();
                    (chat.edit, chat.refusal) = (edit, refusal);
                }
                self.report_history(id)?;
            }
            Order::Read { count } => {
                self.tasks.entry(id).and_modify(|task| task.credit += count);
                self.deliver(id)?;
            }
            Order::Pull { count } => {
                let voice = self.tasks.get(&id).and_then(|task| task.controls.input().voice().ok());
                let mut samples = vec![0.0; count];
                let speech = voice.map_or(0, |voice| voice.pull(&mut samples));
                if speech > 0 {
                    self.reply(&Reply::Speech { id }, "", &samples[..speech])?;
                }
            }
            Order::Cancel => {
                self.tasks.get(&id).into_iter().for_each(|task| task.controls.cancel())
            }
            Order::Drop => {
                drop((self.engines.remove(&id), self.sessions.remove(&id), self.tasks.remove(&id)))
            }
        }
        Ok(())
    }

    /// Sends what a task has ready, as far as its credit goes.
    pub fn deliver(&mut self, id: Id) -> io::Result<()> {
        let waker = Waker::from(Arc::new(Wakeup(self.inputs.clone(), id)));
        while let Some(task) = self.tasks.get_mut(&id).filter(|task| task.credit > 0)
            && let Poll::Ready(Some(polled)) = task.reader.poll(&waker)
        {
            task.credit -= 1;
            let session = task.session;
            // Whoever is told of an end may look at its effects at once.
            if matches!(polled, Polled::Ended(_) | Polled::Event(Event::ReplyEnded(_))) {
                self.report_history(session)?;
            }
            self.report_statuses()?;
            let json = polled.to_json().unwrap_or_else(|error| failure_json(&error));
            let samples = if let Polled::Event(Event::Audio(audio)) = &polled {
                &audio.samples[..]
            } else {
                &[]
            };
            self.reply(&Reply::Event { id }, &json, samples)?;
        }
        Ok(())
    }

    /// Whether an engine's status could change with no order and no event.
    pub fn has_worker(&self) -> bool {
        let is_idle = |it: &Watched| matches!(it.status.0, Health::Stopped | Health::Closed);
        !self.engines.values().flatten().all(is_idle)
    }

    pub fn report_statuses(&mut self) -> io::Result<()> {
        for (&id, watched) in &mut self.engines {
            let Ok(Watched { engine, status }) = watched else { continue };
            let now = (engine.health(), engine.worker_pid(), engine.model());
            let same_model = now.2.as_ref().map(Arc::as_ptr) == status.2.as_ref().map(Arc::as_ptr);
            if (now.0, now.1) != (status.0, status.1) || !same_model {
                *status = now;
                let json = at_once(&Target::Engine(engine.clone()), "status", "{}", Vec::new());
                reply(
                    &mut self.replies,
                    &Reply::Status { id },
                    &json.map_err(io::Error::other)?,
                    &[],
                )?;
            }
        }
        Ok(())
    }

    fn report_history(&mut self, id: Id) -> io::Result<()> {
        let Some(Ok(Chat { session, edit, .. })) = self.sessions.get(&id) else { return Ok(()) };
        let json = at_once(session, "history", "{}", Vec::new()).map_err(io::Error::other)?;
        self.reply(&Reply::History { id, edit: *edit }, &json, &[])
    }

    fn begin(&mut self, id: Id, session: Id, started: Result<Started>) -> io::Result<()> {
        match started {
            Ok(Started { reader, controls }) => {
                self.tasks.insert(id, Running { controls, reader, credit: 0, session });
                Ok(())
            }
            Err(error) => self.reply(&Reply::Event { id }, &failure_json(&error), &[]),
        }
    }

    fn engine(&self, id: Id) -> Result<Engine> {
        let watched = self.engines.get(&id).ok_or(Error::Closed)?;
        watched.as_ref().map(|watched| watched.engine.clone()).map_err(Clone::clone)
    }

    fn target(&mut self, id: Id) -> Result<Target> {
        match (self.sessions.get_mut(&id), self.tasks.get(&id)) {
            (Some(Ok(chat)), _) => {
                chat.refusal.take().map_or_else(|| Ok(chat.session.clone()), Err)
            }
            (Some(Err(error)), _) => Err(error.clone()),
            (None, Some(task)) => Ok(Target::Task(task.controls.clone())),
            (None, None) if self.engines.contains_key(&id) => self.engine(id).map(Target::Engine),
            // It is a task that failed to start.
            (None, None) => Err(Error::Cancelled),
        }
    }

    fn reply(&mut self, header: &Reply, json: &str, samples: &[f32]) -> io::Result<()> {
        reply(&mut self.replies, header, json, samples)
    }
}

fn reply(to: &mut impl Write, header: &Reply, json: &str, samples: &[f32]) -> io::Result<()> {
    let samples: Vec<_> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    frames::write(to, &[&serde_json::to_vec(header)?, json.as_bytes(), &samples])
}

/// The `done` event of a method that is over as soon as it has started.
fn at_once(target: &Target, method: &str, json: &str, buffers: Vec<&[u8]>) -> Result<String> {
    match target.start(method, json, buffers)?.reader.poll(Waker::noop()) {
        Poll::Ready(Some(polled)) => polled.to_json(),
        _ => Err(Error::invalid("method", format!("{method} has not ended"))),
    }
}
