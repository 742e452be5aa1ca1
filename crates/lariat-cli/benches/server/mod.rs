//! Runs `lariat serve` for a benchmark, and watches its processes through Linux's `/proc`.
#![allow(dead_code, reason = "each benchmark uses a part")]

#[path = "../../../lariat/benches/support/mod.rs"]
pub mod support;

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use support::Result;

/// A response that takes longer than this counts as one that never ends.
const HANG: Duration = Duration::from_secs(400);
const QUIET: Duration = Duration::from_millis(50);

pub struct Server {
    pub child: Child,
    pub address: String,
}

impl Server {
    pub fn start(args: &[&str], log: Stdio) -> Result<Self> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lariat"));
        command.args(["serve", "--port", "0", "--json"]).args(args).env_remove("LARIAT_API_KEY");
        let mut child = command.stdout(Stdio::piped()).stderr(log).spawn()?;
        let mut line = String::new();
        BufReader::new(child.stdout.take().ok_or("no output")?).read_line(&mut line)?;
        let ready: Value = serde_json::from_str(&line)?;
        let address = ready["url"].as_str().ok_or(line)?.replace("http://", "");
        Ok(Self { child, address })
    }

    /// Sends a request that is `missing` bytes short. Dropping the socket disconnects.
    pub fn send(&self, line: &str, body: &str, missing: usize) -> io::Result<TcpStream> {
        let mut socket = TcpStream::connect(&self.address)?;
        socket.set_read_timeout(Some(HANG))?;
        // HTTP/1.0 gets a response without chunks, which ends with the connection.
        let request =
            format!("{line} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}", body.len() + missing);
        socket.write_all(request.as_bytes()).map(|()| socket)
    }

    pub fn ask(&self, line: &str, body: &str) -> io::Result<(u16, String)> {
        let response = io::read_to_string(self.send(line, body, 0)?)?;
        let status = response.get(9..12).and_then(|status| status.parse().ok());
        let parts = status.zip(response.split_once("\r\n\r\n").map(|(_, body)| body.to_owned()));
        parts.ok_or_else(|| io::Error::other(format!("no response, only {response:?}")))
    }

    /// The models in `/health`.
    pub fn models(&self) -> Result<Vec<Value>> {
        let mut health: Value = serde_json::from_str(&self.ask("GET /health", "")?.1)?;
        Ok(serde_json::from_value(health["models"].take())?)
    }

    /// The server's own process, then its workers.
    pub fn processes(&self) -> Result<Vec<u32>> {
        Ok([vec![self.child.id()], self.workers()?].concat())
    }

    pub fn workers(&self) -> Result<Vec<u32>> {
        Ok(self
            .models()?
            .iter()
            .filter_map(|model| Some(model["worker_pid"].as_u64()? as u32))
            .collect())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// The content of `file` for each thread of a process.
pub fn of_threads(pid: u32, file: &str) -> impl Iterator<Item = String> {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter_map(move |thread| std::fs::read_to_string(thread.path().join(file)).ok())
}

pub fn is_running(processes: &[u32]) -> bool {
    processes.iter().flat_map(|&pid| of_threads(pid, "stat")).any(|stat| stat.contains(") R "))
}

/// Hangs up, and waits until no thread has been seen running for a while.
pub fn ms_until_idle_after(client: TcpStream, processes: &[u32]) -> f64 {
    let left = Instant::now();
    drop(client);
    let mut last_busy = left;
    while last_busy.elapsed() < QUIET {
        if is_running(processes) {
            last_busy = Instant::now();
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    (last_busy - left).as_secs_f64() * 1e3
}

/// The sum of a line of `/proc/PID/status`, such as `VmRSS:`.
pub fn mib(processes: &[u32], name: &str) -> Result<f64> {
    let of_one = |pid| -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
        let kib = status.lines().find_map(|line| line.strip_prefix(name));
        Ok(kib.ok_or("the process has ended")?.trim_end_matches("kB").trim().parse::<f64>()?
            / 1024.0)
    };
    processes.iter().map(of_one).sum()
}

/// Starts `VmHWM`, the peak of resident memory, again from what is resident now.
pub fn reset_peaks(processes: &[u32]) -> io::Result<()> {
    processes.iter().try_for_each(|pid| std::fs::write(format!("/proc/{pid}/clear_refs"), "5"))
}
