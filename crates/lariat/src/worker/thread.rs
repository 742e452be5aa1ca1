//! A worker on a thread of this process.

use std::io;
use std::sync::{Arc, Once};
use std::time::Duration;

use lariat_core::LoadSpec;
use parking_lot::{Condvar, Mutex};

use super::request_table::RequestTable;
use super::serve::{native_thread, serve};
use super::{Notice, Order, Report, Worker};
use crate::{os, providers};

/// How long a program that is exiting waits for native code to stop.
const EXIT_PATIENCE: Duration = Duration::from_millis(500);

/// The request tables of the threads that may be in native code.
static RUNNING: Mutex<Vec<Arc<RequestTable>>> = Mutex::new(Vec::new());
static ONE_ENDED: Condvar = Condvar::new();

pub struct ThreadWorker(Arc<RequestTable>);

pub fn spawn(
    spec: LoadSpec,
    notify: impl Fn(Notice) + Clone + Send + Sync + 'static,
) -> io::Result<ThreadWorker> {
    // Exit hooks run newest first. The later ones are there to precede the destructors of the
    // statics that native code makes as it loads and as it first computes.
    static HOOKS: [Once; 3] = [const { Once::new() }; 3];
    let hook = |stage: usize| HOOKS[stage].call_once(|| os::at_exit(stop_all));
    hook(0);

    let notify_report = notify.clone();
    let report = move |report| {
        match report {
            Report::Started(_) => hook(1),
            Report::Event(..) => hook(2),
            _ => {}
        }
        notify_report(Notice::Report(report));
    };
    let table = RequestTable::new(report, Duration::default);
    let own = Arc::clone(&table);
    native_thread().spawn(move || {
        RUNNING.lock().push(Arc::clone(&own));
        let last = serve(&own, &spec, providers::ALL);
        RUNNING.lock().retain(|table| !Arc::ptr_eq(table, &own));
        ONE_ENDED.notify_all();
        notify(last);
    })?;
    Ok(ThreadWorker(table))
}

/// Native statics are destroyed at exit, which would crash a thread that is still using them.
extern "C" fn stop_all() {
    let mut running = RUNNING.lock();
    running.iter().for_each(|table| table.handle(Order::Close));
    ONE_ENDED.wait_while_for(&mut running, |running| !running.is_empty(), EXIT_PATIENCE);
    running.clear();
}

impl Worker for ThreadWorker {
    fn send(&self, order: Order) {
        self.0.handle(order);
    }

    fn kill(&self) -> bool {
        false
    }

    fn pid(&self) -> Option<u32> {
        None
    }
}

impl Drop for ThreadWorker {
    /// A thread that was given up frees its own model, if its native call ever returns.
    fn drop(&mut self) {
        self.send(Order::Close);
    }
}
