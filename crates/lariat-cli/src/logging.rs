//! Where the log goes.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

const QUEUED_LINES: usize = 4096;
/// How long an exit waits for the last lines.
const LAST_LINES: Duration = Duration::from_millis(200);

fn level(is_verbose: bool) -> LevelFilter {
    if is_verbose { LevelFilter::DEBUG } else { LevelFilter::WARN }
}

pub fn to_stderr(is_verbose: bool) {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level(is_verbose))
        .without_time()
        .init();
}

/// An app that starts a server may never read its stderr, and a full pipe must not stop requests.
/// So a thread writes the lines, and those that it cannot keep up with are dropped.
pub fn for_server(is_verbose: bool, logs_requests: bool) -> Backlog {
    let (lines, queue) = mpsc::sync_channel::<Vec<u8>>(QUEUED_LINES);
    let counts = Arc::<Counts>::default();
    let writer = Queue { lines, counts: Arc::clone(&counts) };
    let backlog = Backlog(Arc::clone(&counts));
    std::thread::spawn(move || {
        for line in queue {
            let _ = io::stderr().write_all(&line);
            if let dropped @ 1.. = counts.dropped.swap(0, Ordering::Relaxed) {
                let _ = writeln!(
                    io::stderr(),
                    "({dropped} lines were dropped, as the log was not being read.)"
                );
            }
            counts.waiting.fetch_sub(1, Ordering::Relaxed);
        }
    });
    let requests = if logs_requests { LevelFilter::INFO } else { LevelFilter::OFF };
    let targets = Targets::new()
        .with_default(level(is_verbose))
        .with_target(lariat_server::REQUEST_LOG, requests);
    let format = tracing_subscriber::fmt::layer()
        .with_writer(move || writer.clone())
        .with_target(is_verbose);
    tracing_subscriber::registry().with(format).with(targets).init();
    backlog
}

#[derive(Default)]
struct Counts {
    waiting: AtomicUsize,
    dropped: AtomicUsize,
}

/// The subscriber gives it each line in one write.
#[derive(Clone)]
struct Queue {
    lines: SyncSender<Vec<u8>>,
    counts: Arc<Counts>,
}

impl Write for Queue {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.counts.waiting.fetch_add(1, Ordering::Relaxed);
        if self.lines.try_send(line.into()).is_err() {
            self.counts.waiting.fetch_sub(1, Ordering::Relaxed);
            self.counts.dropped.fetch_add(1, Ordering::Relaxed);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Dropping it waits briefly for the lines that are still queued.
pub struct Backlog(Arc<Counts>);

impl Drop for Backlog {
    fn drop(&mut self) {
        let began = Instant::now();
        while self.0.waiting.load(Ordering::Relaxed) > 0 && began.elapsed() < LAST_LINES {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}
