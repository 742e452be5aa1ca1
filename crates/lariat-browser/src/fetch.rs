//! GET requests, by the browser's `fetch`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use crate::ffi::{Opened, call};

/// The answer after any redirects. Dropping its body ends the transfer.
pub struct Response {
    /// The HTTP status.
    pub status: u16,
    /// Those that CORS lets the page see.
    pub headers: Vec<(String, String)>,
    /// Its bytes, as they arrive.
    pub body: BufReader<File>,
}

/// The line of JSON before the body.
#[derive(Deserialize)]
#[serde(untagged)]
enum Head {
    Answered { status: u16, headers: Vec<(String, String)> },
    Failed { error: String },
}

/// Fails with `TimedOut`, here or in a read of the body, once nothing has come for `stall`.
pub fn fetch(url: &str, headers: &[(&str, &str)], stall: Duration) -> io::Result<Response> {
    let request = json!({ "url": url, "headers": headers, "stallSeconds": stall.as_secs_f64() });
    let (mut body, mut head) = (BufReader::new(call::<Opened>("fetch", request)?.0), String::new());
    body.read_line(&mut head)?;
    match serde_json::from_str(&head)? {
        Head::Answered { status, headers } => Ok(Response { status, headers, body }),
        Head::Failed { error } => Err(io::Error::other(error)),
    }
}

/// Silero's weights, which lie beside the modules since most pages never need them.
pub fn fetch_voice_detector() -> io::Result<Vec<u8>> {
    let url: String = call("voiceDetectorUrl", json!(null))?;
    let (mut response, mut bytes) = (fetch(&url, &[], Duration::from_secs(30))?, Vec::new());
    match response.status {
        200 => response.body.read_to_end(&mut bytes).map(|_| bytes),
        status => Err(io::Error::other(format!("{url} answered {status}"))),
    }
}
