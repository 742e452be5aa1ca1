//! Model sources: turns a path, a URL or an `hf://` name into local files.
//!
//! Every call blocks, and none needs an async runtime. Start at [`Store`].

#[cfg(target_os = "emscripten")]
mod browser_limits;
mod digest;
mod disk;
mod home;
mod hub;
mod imports;
mod local;
mod lock;
mod net;
mod resolved;
mod select;
mod settings;
mod shards;
mod source;
mod store;
mod urls;
mod variant;
mod voices;
mod wait;

#[cfg(target_os = "emscripten")]
pub use browser_limits::check_address_space;
pub use net::Proxies;
pub use resolved::{Checkpoint, Entry, Resolved};
pub use settings::Settings;
pub use source::redact;
pub use store::Store;
