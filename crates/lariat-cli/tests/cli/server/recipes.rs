//! Models that say what a test needs.

use lariat_fixtures::Parrot;

pub fn hello() -> Parrot {
    Parrot::saying(["Hello", " there", "!"])
}

pub fn caller() -> Parrot {
    hello()
}

pub fn thinker() -> Parrot {
    hello()
}
