//! The server on a loopback port, with real worker processes and small generated models. Its
//! tests are here because the workers need the `lariat` binary.

mod access;
mod audio;
mod chat;
mod choice;
mod command;
mod completions;
mod conversations;
mod costly;
mod encoders;
mod faults;
mod habits;
mod lifecycle;
mod limits;
mod memory;
mod messages;
mod realtime;
mod recipes;
mod refusals;
mod responses;
mod rig;
