//! A hub with one repository, which also serves its files at `/files/<name>`.

use std::collections::{BTreeMap, VecDeque};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::{Value, json};

const PAGE_SIZE: usize = 4;

/// What goes wrong with one request for a file.
#[derive(Clone)]
pub enum Fault {
    None,
    /// Closes after this many bytes of the body.
    Drop(usize),
    /// Sends this many bytes of the body, and then nothing.
    Stall(usize),
    /// Never answers.
    Silence,
    IgnoreRange,
    /// Serves these contents from now on, and honours the range whatever `If-Range` says.
    Replace(Vec<u8>),
    Corrupt,
    /// A status and its header lines.
    Status(u16, String),
}

#[derive(Clone)]
pub struct Request {
    pub target: String,
    pub headers: BTreeMap<String, String>,
}

#[derive(Default)]
pub struct State {
    pub files: BTreeMap<String, Vec<u8>>,
    pub faults: VecDeque<Fault>,
    /// The status, header lines and body of every API reply.
    pub api_reply: Option<(u16, &'static str, Vec<u8>)>,
    /// Answers 401 to any token, as the hub does to one that has expired.
    pub refuse_tokens: bool,
    /// Lists hashes as stars, as the hub does for a gated repository.
    pub mask_hashes: bool,
    pub omit_etag: bool,
    pub requests: Vec<Request>,
    /// Connections that are held open and sent nothing more.
    stalled: Vec<TcpStream>,
}

pub struct Mock {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(stream, &state));
            }
        });
        Self { url, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn put(&self, name: &str, contents: impl Into<Vec<u8>>) {
        self.state().files.insert(name.into(), contents.into());
    }

    pub fn fail(&self, faults: impl IntoIterator<Item = Fault>) {
        self.state().faults.extend(faults);
    }

    #[cfg(unix)]
    pub fn drop_stalled(&self) {
        self.state().stalled.clear();
    }

    /// The requests for files, as opposed to listings.
    pub fn downloads(&self) -> Vec<Request> {
        let mut requests = self.state().requests.clone();
        requests.retain(|request| !request.target.starts_with("/api/"));
        requests
    }

    /// Each download's `Range` header, or an empty string.
    pub fn ranges(&self) -> Vec<String> {
        let range = |request: &Request| request.headers.get("range").cloned().unwrap_or_default();
        self.downloads().iter().map(range).collect()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

fn git_id(bytes: &[u8]) -> String {
    let blob = [format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat();
    hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &blob))
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> Option<()> {
    let mut lines = BufReader::new(&stream).lines().map_while(Result::ok);
    let target = lines.next()?.split(' ').nth(1)?.to_owned();
    let headers = lines
        .map_while(|line| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.to_owned())))
        .collect();
    let request = Request { target, headers };
    let (fault, (status, headers, body)) = {
        let mut state = state.lock().unwrap();
        state.requests.push(request.clone());
        if state.refuse_tokens && request.headers.contains_key("authorization") {
            let cause = "x-error-message: Invalid credentials in Authorization header\r\n";
            (Fault::None, (401, cause.into(), Vec::new()))
        } else if request.target.starts_with("/api/") {
            (Fault::None, api_reply(&request, &state))
        } else {
            let fault = state.faults.pop_front().unwrap_or(Fault::None);
            (fault.clone(), file_reply(&request, fault, &mut state))
        }
    };
    if matches!(fault, Fault::Silence | Fault::Stall(_)) {
        state.lock().unwrap().stalled.push(stream.try_clone().ok()?);
    }
    if !matches!(fault, Fault::Silence) {
        let length = body.len();
        let head = format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}");
        stream.write_all(format!("{head}\r\n{headers}\r\n").as_bytes()).ok()?;
        let sent = if let Fault::Drop(sent) | Fault::Stall(sent) = fault { sent } else { length };
        stream.write_all(&body[..sent]).ok()?;
    }
    Some(())
}

fn api_reply(request: &Request, state: &State) -> (u16, String, Vec<u8>) {
    if let Some((status, headers, body)) = state.api_reply.clone() {
        return (status, headers.into(), body);
    }
    let describe = |(path, bytes): (&String, &Vec<u8>)| {
        let size = bytes.len();
        let mut entry = json!({"type": "file", "path": path, "size": size, "oid": git_id(bytes)});
        if !path.ends_with(".json") {
            entry["oid"] = git_id(b"an LFS pointer").into();
            let hash = if state.mask_hashes { "*".repeat(64) } else { sha256(bytes) };
            entry["lfs"] = json!({"oid": hash, "size": size});
        }
        entry
    };
    let mut entries: Vec<Value> = state.files.iter().map(describe).collect();
    entries.push(json!({"type": "directory", "path": "folder", "size": 0, "oid": git_id(b"")}));
    if request.target.contains("/revision/") {
        let commit = git_id(json!(entries).to_string().as_bytes());
        return (200, String::new(), json!({"sha": commit}).to_string().into());
    }
    let page = request.target.split_once("cursor=").map_or(0, |(_, page)| page.parse().unwrap());
    let pages: Vec<_> = entries.chunks(PAGE_SIZE).collect();
    let link = format!("link: <?cursor={}>; rel=\"next\"\r\n", page + 1);
    let headers = if page + 1 < pages.len() { link } else { String::new() };
    (200, headers, json!(pages[page]).to_string().into())
}

fn file_reply(request: &Request, fault: Fault, state: &mut State) -> (u16, String, Vec<u8>) {
    let path = request.target.split('?').next().unwrap();
    let name = path.strip_prefix("/files/").or(path.splitn(6, '/').nth(5)).unwrap_or_default();
    let name = percent_encoding::percent_decode_str(name).decode_utf8_lossy().into_owned();
    match &fault {
        Fault::Status(status, headers) => return (*status, headers.clone(), Vec::new()),
        Fault::Replace(contents) => drop(state.files.insert(name.clone(), contents.clone())),
        _ => {}
    }
    let Some(mut body) = state.files.get(&name).cloned() else {
        return (404, String::new(), Vec::new());
    };
    let etag = format!("\"{}\"", sha256(&body));
    let headers = if state.omit_etag { String::new() } else { format!("etag: {etag}\r\n") };
    let honours_range = match fault {
        Fault::IgnoreRange => false,
        Fault::Replace(_) => true,
        _ => request.headers.get("if-range").is_none_or(|version| *version == etag),
    };
    if matches!(fault, Fault::Corrupt) {
        *body.last_mut().unwrap() ^= 1;
    }
    let Some(range) = request.headers.get("range").filter(|_| honours_range) else {
        return (200, headers, body);
    };
    let start: usize = range.trim_start_matches("bytes=").trim_end_matches('-').parse().unwrap();
    if start >= body.len() {
        return (416, headers, Vec::new());
    }
    let range = format!("content-range: bytes {start}-{}/{}\r\n", body.len() - 1, body.len());
    (206, headers + &range, body.split_off(start))
}
