//! Import, tested against the results that `tests/generator` recorded from the reference tools.

mod checkpoint;
mod damaged;
mod encoders;
mod gguf;
mod native;
mod quantizing;
mod recorded;
mod reference;
mod refusals;
mod settings;
mod streaming;
mod unigram;
mod vision;
