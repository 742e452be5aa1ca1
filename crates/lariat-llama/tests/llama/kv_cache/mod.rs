//! The KV cache on every kind of model. The oracle is a cold run of the same request.

mod images;
mod mixes;
mod reuse;
mod rig;
