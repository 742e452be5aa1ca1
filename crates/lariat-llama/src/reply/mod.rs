//! One reply, token by token: choosing tokens under its rules, and reading what they say.

mod chooser;
mod guide;
mod guide_errors;
mod logprobs;
mod reader;
mod rule;
mod spacing;

pub use chooser::{Channel, Chooser, Thinking};
pub use guide::Guides;
pub use logprobs::logprob_of;
pub use reader::{Reader, Syntax};
pub use rule::Rule;
pub use spacing::respaced;
