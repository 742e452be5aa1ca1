//! Text generation: many requests in one batch, over one shared KV cache.

mod generation;
mod pace;
mod prompter;
mod slots;
mod stepper;

pub use prompter::Prompter;
pub use stepper::TextStepper;
