//! The store against a loopback mock of the hub.

mod cancel;
mod downloads;
mod fixture;
mod imports;
mod inventory;
mod mock;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod proxies;
mod rate_limits;
#[cfg(unix)]
mod read_only;
mod secrets;
mod sources;
mod variants;
