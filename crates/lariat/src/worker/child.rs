//! The inside of a worker process.

use std::io::{self, BufReader};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use lariat_core::LoadSpec;

use super::frames::{self, GREETING};
use super::request_table::RequestTable;
use super::serve::{native_thread, serve};
use super::warnings::WarningForwarder;
use crate::os::{self, WORKER_FLAG};
use crate::providers::Providers;

static CAN_BE_WORKER: AtomicBool = AtomicBool::new(false);

/// Whether a copy of this program would serve as a worker.
pub fn can_be_worker() -> bool {
    CAN_BE_WORKER.load(Ordering::Relaxed)
}

/// Like [`init_worker`](super::init_worker), in a program that has only these providers.
pub fn serve_if_worker(providers: Providers) {
    CAN_BE_WORKER.store(true, Ordering::Relaxed);
    if std::env::args_os().nth(1).is_some_and(|flag| flag == WORKER_FLAG) {
        // The orders end when the parent dies, however it dies, and this process follows.
        let Err(error) = serve_parent(providers);
        // `eprintln!` would panic here, since the log pipe closes with the parent too.
        let _ = io::Write::write_all(
            &mut io::stderr(),
            format!("the worker lost its parent: {error}\n").as_bytes(),
        );
        os::exit_now(1);
    }
}

fn serve_parent(providers: Providers) -> io::Result<std::convert::Infallible> {
    let (orders, mut reports) = os::parent()?;
    let mut orders = BufReader::new(orders);
    frames::write(&mut reports, &GREETING)?;
    if frames::read::<String>(&mut orders)? != GREETING {
        return Err(io::Error::other("it is another version of Lariat"));
    }
    let spec: LoadSpec = frames::read(&mut orders)?;

    providers.iter().for_each(|provider| provider.log_to_stderr());
    let reports = parking_lot::Mutex::new(reports);
    let report = move |report| {
        // A report that cannot be sent would leave its request waiting.
        if frames::write(&mut *reports.lock(), &report).is_err() {
            os::exit_now(1);
        }
    };
    let table = RequestTable::new(report, os::process_cpu_time);
    let own = Arc::clone(&table);
    // The global subscriber hears native code's own threads too. If the program installed one
    // before `init_worker`, that stays, and only the worker's thread is forwarded.
    let _ = tracing::subscriber::set_global_default(WarningForwarder(Arc::clone(&table)));
    native_thread().spawn(move || {
        let _forwarding = tracing::subscriber::set_default(WarningForwarder(Arc::clone(&own)));
        serve(&own, &spec, providers);
        // The code that Rust gives a panic, which is the only other way for `serve` to return
        // once the model is loaded.
        os::exit_now(if own.closing.is_cancelled() { 0 } else { 101 })
    })?;
    loop {
        table.handle(frames::read(&mut orders)?);
    }
}
