//! Calls the app's wake-up function on a thread that holds none of Lariat's locks, so that the
//! function may call Lariat, or wait for an interpreter's lock.

use std::cell::RefCell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::task::Wake;

use parking_lot::ReentrantMutex;

use crate::status::{Failure, Result};

pub type Callback = Arc<dyn Fn() + Send + Sync>;

static QUEUE: OnceLock<Sender<Arc<Watch>>> = OnceLock::new();

#[derive(Default)]
pub struct Watch {
    /// It is locked during the call, so whoever has replaced it knows that the old one has returned.
    callback: ReentrantMutex<RefCell<Option<Callback>>>,
    is_queued: AtomicBool,
}

impl Watch {
    pub fn set(&self, callback: Option<Callback>) -> Result {
        if callback.is_some() && QUEUE.get().is_none() {
            let (queue, woken) = mpsc::channel::<Arc<Self>>();
            let thread = std::thread::Builder::new().name("lariat-wake".into());
            thread
                .spawn(|| woken.into_iter().for_each(|watch| watch.call()))
                .map_err(Failure::internal)?;
            // If another thread was first, ours ends as its sender is dropped.
            let _ = QUEUE.set(queue);
        }
        self.callback.lock().replace(callback);
        Ok(())
    }

    fn call(&self) {
        self.is_queued.store(false, Ordering::SeqCst);
        let held = self.callback.lock();
        let callback = held.borrow().clone();
        callback.inspect(|callback| callback());
    }
}

impl Wake for Watch {
    fn wake(self: Arc<Self>) {
        if let Some(queue) = QUEUE.get()
            && !self.is_queued.swap(true, Ordering::SeqCst)
        {
            let _ = queue.send(self);
        }
    }
}
