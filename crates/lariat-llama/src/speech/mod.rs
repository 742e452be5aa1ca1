//! Text to speech and speech to text, on mtmd.

mod one_at_a_time;
mod passages;
pub mod qwen;
mod recognizer;
mod repetition;
mod speaker;

pub use one_at_a_time::OneAtATime;
pub use recognizer::Recognizer;
pub use speaker::Speaker;
