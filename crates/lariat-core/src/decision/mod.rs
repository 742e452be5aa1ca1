//! Typed questions about a state, and their answers, in the JSON shape of the System One API.

mod answer;
mod json;
mod repeats;
mod request;

pub use answer::{Answer, DecisionUsage, Decisions};
pub use request::{DecisionRequest, Question};
