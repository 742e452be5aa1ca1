//! What is noted about a request as it runs: its line in the log, and the fields that had no effect.
//!
//! The line has no text of the request's but a path and the name of a field, since an error's
//! message can quote a prompt.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::Response;
use lariat::{Reply, Timings, Usage};
use parking_lot::Mutex;

use crate::error::ApiError;

/// The `tracing` target of the lines, which are at the level `INFO`.
pub const REQUEST_LOG: &str = "lariat_server::requests";
const IGNORED_HEADER: &str = "x-lariat-ignored";
/// With the next limit, this keeps the header within the 4 KiB that proxies allow.
const MAX_IGNORED: usize = 32;
const MAX_NAME_BYTES: usize = 100;

tokio::task_local! {
    static CURRENT: Record;
}

/// The line is written when the last clone is dropped, which for a stream is at its end.
#[derive(Clone, Default)]
pub struct Record(Option<Arc<Mutex<Entry>>>);

struct Entry {
    route: String,
    began: Instant,
    /// None if the client left first.
    status: Option<u16>,
    model: Option<String>,
    usage: Option<Usage>,
    /// Those of the first reply.
    timings: Option<Timings>,
    cause: Option<String>,
    ignored: Vec<String>,
}

/// Gives a request its record, for as long as its handler runs.
pub async fn keep(request: Request, next: Next) -> Response {
    let entry = Entry {
        route: format!(
            "{} {}",
            printable(request.method().as_str()),
            printable(request.uri().path())
        ),
        began: Instant::now(),
        status: None,
        model: None,
        usage: None,
        timings: None,
        cause: None,
        ignored: Vec::new(),
    };
    let entry = Arc::new(Mutex::new(entry));
    let mut response = CURRENT.scope(Record(Some(Arc::clone(&entry))), next.run(request)).await;
    let mut entry = entry.lock();
    entry.status = Some(response.status().as_u16());
    if let Some(error) = response.extensions().get::<ApiError>() {
        entry.cause = Some(cause_of(error));
    } else if !entry.ignored.is_empty()
        && let Ok(names) = HeaderValue::from_str(&entry.ignored.join(", "))
    {
        response.headers_mut().insert(IGNORED_HEADER, names);
    }
    response
}

impl Record {
    /// That of the request whose handler is running. Anywhere else it is one that notes nothing.
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    pub fn set_model(&self, name: &str) {
        self.update(|entry| entry.model = Some(name.to_owned()));
    }

    /// `messages[3].name` is listed as `messages[].name`, so a long chat has it once.
    pub fn note_ignored(&self, field: &str) {
        self.update(|entry| {
            let is_digit = |character: char| character.is_ascii_digit();
            let mut pieces = field.split('[');
            let head = pieces.next().into_iter();
            let name = head.chain(pieces.map(|piece| piece.trim_start_matches(is_digit)));
            let name = printable(&Vec::from_iter(name).join("["));
            if entry.ignored.len() <= MAX_IGNORED && !entry.ignored.contains(&name) {
                let is_full = entry.ignored.len() == MAX_IGNORED;
                entry.ignored.push(if is_full { "...".into() } else { name });
            }
        });
    }

    pub fn add_prompt_tokens(&self, count: usize) {
        self.update(|entry| entry.usage.get_or_insert_default().prompt_tokens += count);
    }

    pub fn add_reply(&self, reply: &Reply) {
        self.update(|entry| {
            let usage = entry.usage.get_or_insert_default();
            usage.prompt_tokens += reply.usage.prompt_tokens;
            usage.cached_tokens += reply.usage.cached_tokens;
            usage.completion_tokens += reply.usage.completion_tokens;
            entry.timings.get_or_insert(reply.timings);
        });
    }

    /// For a request that ends badly after its status was sent. No error means that its client left.
    pub fn note_unfinished(&self, error: Option<&ApiError>) {
        self.update(|entry| {
            entry.cause.get_or_insert_with(|| error.map_or("disconnected".into(), cause_of));
        });
    }

    fn update(&self, change: impl FnOnce(&mut Entry)) {
        if let Some(entry) = &self.0 {
            change(&mut entry.lock());
        }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let ms = |time: Duration| time.as_millis() as u64;
        let (generated, timings) = (self.timings.and(self.usage), self.timings);
        tracing::info!(
            target: REQUEST_LOG,
            // nginx's status for a client that left before its response.
            status = self.status.unwrap_or(499),
            model = self.model.as_deref(),
            prompt_tokens = self.usage.map(|usage| usage.prompt_tokens),
            cached_tokens = generated.map(|usage| usage.cached_tokens),
            completion_tokens = generated.map(|usage| usage.completion_tokens),
            queue_ms = timings.map(|times| ms(times.queue)),
            prefill_ms = timings.map(|times| ms(times.prefill)),
            decode_ms = timings.map(|times| ms(times.decode)),
            total_ms = ms(self.began.elapsed()),
            cause = self.cause.as_deref().or(self.status.is_none().then_some("disconnected")),
            "{}",
            self.route
        );
    }
}

fn cause_of(error: &ApiError) -> String {
    match error.field() {
        Some(field) => format!("{}: {}", error.code, printable(field)),
        None => error.code.into(),
    }
}

/// A client's text, with nothing that could end a header, an item of its list or a line.
fn printable(text: &str) -> String {
    let is_plain = |character: char| character.is_ascii_graphic() && !",\"".contains(character);
    text.chars().take(MAX_NAME_BYTES).map(|it| if is_plain(it) { it } else { '?' }).collect()
}
