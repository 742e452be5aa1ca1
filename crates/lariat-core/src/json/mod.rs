//! The one strict reader of callers' JSON. `lariat-wire` exports it. It is defined in this crate
//! because a `DecisionRequest` converts from JSON.

mod fields;
mod refusal;
mod repeats;
mod size;

pub use fields::Fields;
pub use refusal::Refusal;
pub(crate) use repeats::Unrepeated;
pub use repeats::refuse_repeats;
pub use size::SizeLimits;

/// Some editors put a byte order mark before the text.
fn without_bom(json: &[u8]) -> &[u8] {
    json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json)
}
