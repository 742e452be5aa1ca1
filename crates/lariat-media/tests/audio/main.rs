//! Audio in and out, against the files that `fixtures/make.sh` makes.

mod channels;
mod fixture;
mod formats;
mod mutation;
mod refusals;
mod resampling;
mod utterances;
mod voice;
mod wav;
mod windows;
