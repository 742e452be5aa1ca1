//! Log probabilities in OpenAI's two shapes. They are written as they are read, with no tree between.

use std::collections::HashSet;

use lariat::Logprob;
use serde::{Serialize, Serializer};

/// JSON has no infinity, so OpenAI gives this to a token that cannot occur.
const IMPOSSIBLE: f32 = -9999.0;

/// Widened, since a stream's chunks pass through a `Value`, and both must give the same digits.
fn finite(logprob: f32) -> f64 {
    logprob.max(IMPOSSIBLE).into()
}

/// The items that a function gives, as a list.
struct List<F>(F);

impl<F: Fn() -> I, I: IntoIterator<Item: Serialize>> Serialize for List<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// The shape of chat completions.
pub fn by_token(tokens: &[Logprob]) -> impl Serialize {
    #[derive(Serialize)]
    struct Tokens<C> {
        content: C,
        refusal: (),
    }
    #[derive(Serialize)]
    struct Entry<'a, T> {
        token: String,
        logprob: f64,
        bytes: &'a [u8],
        #[serde(skip_serializing_if = "Option::is_none")]
        top_logprobs: Option<T>,
    }
    fn entry<T>(token: &Logprob, top_logprobs: Option<T>) -> Entry<'_, T> {
        Entry {
            token: token.text(),
            logprob: finite(token.logprob),
            bytes: &token.bytes,
            top_logprobs,
        }
    }
    fn chosen(token: &Logprob) -> impl Serialize {
        entry(token, Some(List(|| token.top.iter().map(|other| entry::<()>(other, None)))))
    }
    Tokens { content: List(|| tokens.iter().map(chosen)), refusal: () }
}

/// The shape of raw completions, for tokens that start `offset` characters into the text.
pub fn in_columns(tokens: &[Logprob], offset: usize) -> impl Serialize {
    #[derive(Serialize)]
    struct Columns<A, B, C, D> {
        text_offset: A,
        tokens: B,
        token_logprobs: C,
        top_logprobs: D,
    }
    let start_of =
        |next: &mut usize, token| Some(std::mem::replace(next, *next + characters(token)));
    Columns {
        text_offset: List(move || tokens.iter().scan(offset, start_of)),
        tokens: List(|| tokens.iter().map(Logprob::text)),
        token_logprobs: List(|| tokens.iter().map(|token| finite(token.logprob))),
        top_logprobs: List(|| tokens.iter().map(Likeliest)),
    }
}

/// How many characters begin in a token.
pub fn characters(token: &Logprob) -> usize {
    token.bytes.iter().filter(|&byte| byte & 0xC0 != 0x80).count()
}

/// Parts of characters all read as U+FFFD, and the likeliest of them keeps the key.
struct Likeliest<'a>(&'a Logprob);

impl Serialize for Likeliest<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut seen = HashSet::new();
        let all = self.0.top.iter().map(|other| (other.text(), finite(other.logprob)));
        serializer.collect_map(all.filter(|(text, _)| seen.insert(text.clone())))
    }
}
