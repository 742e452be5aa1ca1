//! One reply, token by token: choosing tokens under its rules, and reading what they say.

mod calls;
mod chooser;
mod gbnf;
mod guide;
mod guide_errors;
mod guides;
mod logprobs;
mod reader;
mod rule;
mod spacing;

pub use calls::Calls;
pub use chooser::{Channel, Chooser, Thinking};
use guide::Guide;
pub use guides::Guides;
pub use logprobs::logprob_of;
pub use reader::{Reader, Syntax};
pub use rule::Rule;
pub use spacing::respaced;
