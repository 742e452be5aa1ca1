//! Tests on the real whisper-tiny, with speech from espeak-ng.

mod checkpoints;
mod listening;
mod reference;
mod shapes;
mod support;
