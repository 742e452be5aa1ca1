//! Recent responses, in memory, for requests that refer to them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use axum::http::StatusCode;
use lariat::{AudioSource, ImageSource, Message, Part};
use parking_lot::Mutex;

use crate::error::{ApiError, Result};

/// Room for a hundred photos, or for months of text.
const MAX_BYTES: usize = 256 << 20;
const MAX_RESPONSES: usize = 10_000;

/// One response with the input that it added. What came before is in the previous one, so a chain
/// takes memory in proportion to its length.
#[derive(Default)]
pub struct Stored {
    pub previous: Option<String>,
    pub input: Vec<Message>,
    /// By the index in the item's id. A call that was cut has none.
    pub output: Vec<Option<Message>>,
    pub json: String,
}

pub struct Store {
    max_bytes: usize,
    max_responses: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Each with its key in `by_use`, and its size.
    responses: HashMap<String, (Arc<Stored>, u64, usize)>,
    by_use: BTreeMap<u64, String>,
    uses: u64,
    bytes: usize,
}

impl Default for Store {
    fn default() -> Self {
        Self { max_bytes: MAX_BYTES, max_responses: MAX_RESPONSES, state: Mutex::default() }
    }
}

impl Store {
    pub fn get(&self, id: &str) -> Option<Arc<Stored>> {
        self.state.lock().touch(id)
    }

    /// The responses that lead up to `id`, oldest first.
    pub fn chain(&self, id: &str) -> Result<Vec<Arc<Stored>>> {
        self.state
            .lock()
            .touch_chain(id)
            .map_err(|missing| not_found("previous_response_id", &missing))
    }

    /// Makes room by dropping the responses that were used least recently.
    pub fn insert(&self, id: &str, stored: Stored) {
        let (mut state, bytes) = (self.state.lock(), stored.bytes());
        state.bytes += bytes;
        state.responses.insert(id.to_owned(), (Arc::new(stored), 0, bytes));
        // A chain that lost a link meanwhile is refused when it is next used.
        let _ = state.touch_chain(id);
        while (state.bytes > self.max_bytes || state.responses.len() > self.max_responses)
            && let Some((_, oldest)) = state.by_use.pop_first()
        {
            state.remove(&oldest);
        }
    }

    pub fn remove(&self, id: &str) -> bool {
        self.state.lock().remove(id)
    }
}

impl State {
    fn touch(&mut self, id: &str) -> Option<Arc<Stored>> {
        let (stored, used, _) = self.responses.get_mut(id)?;
        self.uses += 1;
        self.by_use.remove(&std::mem::replace(used, self.uses));
        self.by_use.insert(self.uses, id.to_owned());
        Some(Arc::clone(stored))
    }

    /// The start of a chain is touched last, so it outlives all that needs it. The error is the missing id.
    fn touch_chain(&mut self, id: &str) -> Result<Vec<Arc<Stored>>, String> {
        let (mut chain, mut next) = (Vec::new(), Some(id.to_owned()));
        while let Some(id) = next {
            let stored = self.touch(&id).ok_or(id)?;
            next = stored.previous.clone();
            chain.push(stored);
        }
        chain.reverse();
        Ok(chain)
    }

    fn remove(&mut self, id: &str) -> bool {
        let Some((_, used, bytes)) = self.responses.remove(id) else { return false };
        self.by_use.remove(&used);
        self.bytes -= bytes;
        true
    }
}

impl Stored {
    pub fn items(&self) -> impl Iterator<Item = &Message> {
        self.input.iter().chain(self.output.iter().flatten())
    }

    fn bytes(&self) -> usize {
        self.json.len() + self.items().map(bytes_of).sum::<usize>()
    }
}

fn bytes_of(message: &Message) -> usize {
    let parts = message.content.iter().map(|part| match part {
        Part::Text(text) => text.len(),
        Part::Image(ImageSource::Bytes(bytes)) | Part::Audio(AudioSource::Bytes(bytes)) => {
            bytes.len()
        }
        _ => 0,
    });
    let calls =
        message.tool_calls.iter().map(|it| it.id.len() + it.name.len() + it.arguments.len());
    let labels = message.reasoning.len() + message.tool_call_id.as_ref().map_or(0, String::len);
    size_of_val(message)
        + size_of_val(&message.content[..])
        + labels
        + parts.chain(calls).sum::<usize>()
}

pub fn not_found(field: &str, id: &str) -> ApiError {
    let message = format!(
        "{id:?} is not stored. The server keeps recent responses in memory until it stops, unless \
         they had store: false. Send the whole conversation as input instead"
    );
    let is_previous = field == "previous_response_id";
    let (status, code) = match is_previous {
        true => (StatusCode::BAD_REQUEST, "previous_response_not_found"),
        false => (StatusCode::NOT_FOUND, "not_found"),
    };
    ApiError::new(status, code, message).param(field)
}

#[test]
fn the_least_recently_used_go_first_and_a_chain_keeps_its_start() {
    let store = Store { max_bytes: 1000, max_responses: 4, state: Mutex::default() };
    let add = |id: &str, previous: Option<&str>, bytes| {
        let (previous, json) = (previous.map(Into::into), "x".repeat(bytes));
        store.insert(id, Stored { previous, json, ..Stored::default() });
        let mut ids = Vec::from_iter(store.state.lock().responses.keys().cloned());
        ids.sort();
        ids.concat()
    };
    add("a", None, 10);
    add("b", None, 10);
    add("c", Some("a"), 10);
    assert_eq!(add("d", Some("c"), 10), "abcd");
    assert_eq!(add("e", None, 10), "acde");
    assert_eq!(store.chain("d").unwrap().len(), 3);
    assert_eq!(add("f", None, 975), "acf");
    assert_eq!(store.chain("d").err().unwrap().code, "previous_response_not_found");
    assert!(store.remove("a") && !store.remove("a"));
    assert!(store.chain("c").err().unwrap().message.contains("\"a\""));
    assert_eq!(store.state.lock().bytes, 985);
}
