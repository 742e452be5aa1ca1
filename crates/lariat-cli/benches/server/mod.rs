//! Runs `lariat serve` for a benchmark, and watches its processes through Linux's `/proc`.
#![allow(dead_code, reason = "each benchmark uses a part")]

#[path = "../../../lariat/benches/support/mod.rs"]
pub mod support;

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use serde_json::Value;
use support::Result;

/// A response that takes longer than this counts as one that never ends.
const HANG: Duration = Duration::from_secs(120);

pub struct Server {
    pub child: Child,
    address: String,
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
