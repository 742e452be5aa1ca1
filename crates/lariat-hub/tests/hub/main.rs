//! The store against a loopback mock of the hub.

mod cancel;
mod downloads;
mod fixture;
mod imports;
mod inventory;
mod mock;
#[cfg(unix)]
mod processes;
mod secrets;
mod sources;
mod variants;
