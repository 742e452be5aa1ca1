//! `lariat-wire` for a web page, which cannot call a Worker and can only send it messages.
//!
//! The page's engines, sessions and supervisors live in one Worker, which runs [`serve`]. Each
//! model runs in a Worker of its own, as it does in a process elsewhere. The other end is
//! `bindings/javascript/src/browser/`.

mod frames;
mod objects;
mod protocol;

use std::io::{self, BufReader, Read, Write};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use objects::{Input, Objects};

/// An engine tells nobody of a change in its health, so it is looked at this often.
const STATUS_INTERVAL: Duration = Duration::from_millis(250);

/// Answers the page's orders until they end.
pub fn serve(orders: impl Read + Send + 'static, replies: impl Write) -> io::Result<()> {
    let (sender, inputs) = channel();
    let mut objects = Objects::new(sender.clone(), replies);
    std::thread::Builder::new().name("lariat-page".into()).spawn(move || {
        let mut orders = BufReader::new(orders);
        while let Ok(frame) = frames::read(&mut orders) {
            let _ = sender.send(Input::Frame(frame));
        }
        let _ = sender.send(Input::End);
    })?;
    loop {
        let patience = if objects.has_worker() { STATUS_INTERVAL } else { Duration::MAX };
        match inputs.recv_timeout(patience) {
            Ok(Input::Frame(frame)) => objects.obey(&frame)?,
            Ok(Input::Woken(task)) => objects.deliver(task)?,
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Input::End) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        objects.report_statuses()?;
    }
}

/// Runs a module's work on a thread, and ends the Worker when that returns or panics.
#[cfg(feature = "modules")]
pub fn run(work: fn()) {
    std::thread::spawn(move || {
        lariat_browser::exit(if std::panic::catch_unwind(work).is_ok() { 1 } else { 101 })
    });
}
