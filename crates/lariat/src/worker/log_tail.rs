//! The last lines that a worker process printed.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;

const LINES: usize = 12;
const LINE_BYTES: u64 = 512;
/// A grandchild can hold the pipe open, so the end of the log is not waited for long.
const DRAIN_TIMEOUT: Duration = Duration::from_millis(200);

pub struct LogTail {
    lines: Arc<Mutex<VecDeque<String>>>,
    ended: mpsc::Receiver<()>,
}

impl LogTail {
    /// Reads `output` until it closes, so that the child never blocks on it.
    pub fn follow(output: impl Read + Send + 'static) -> io::Result<Self> {
        let lines = Arc::new(Mutex::new(VecDeque::new()));
        let kept = Arc::clone(&lines);
        let (end, ended) = mpsc::channel();
        std::thread::Builder::new().name("lariat-log".into()).spawn(move || {
            let (mut output, mut bytes) = (BufReader::new(output), Vec::new());
            while output
                .by_ref()
                .take(LINE_BYTES)
                .read_until(b'\n', &mut bytes)
                .is_ok_and(|read| read > 0)
            {
                let line = String::from_utf8_lossy(&bytes).trim_end().to_owned();
                bytes.clear();
                tracing::debug!(target: "lariat::worker", "{line}");
                let mut kept = kept.lock();
                if kept.len() == LINES {
                    kept.pop_front();
                }
                kept.push_back(line);
            }
            drop(end);
        })?;
        Ok(Self { lines, ended })
    }

    /// The tail, once the process has ended.
    pub fn finish(self) -> String {
        let _ = self.ended.recv_timeout(DRAIN_TIMEOUT);
        self.lines.lock().make_contiguous().join("\n")
    }
}
