//! The lifecycle rules, on a scripted backend. These are unit tests because `Backend` is private.
//! In process isolation the worker is a real child: a copy of this test program.

mod cancel;
mod close;
mod declarations;
mod faults;
mod flow;
mod interleavings;
mod preparation;
mod rig;
pub mod scripted;
mod set_model;
pub mod toy;
