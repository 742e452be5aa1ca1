//! Any bytes are read as a reply in each syntax, and the stream adds up to the result.
#![no_main]

use lariat_fixtures::Parrot;
use lariat_llama::fuzz::Subject;

thread_local! {
    static SUBJECT: Subject = Subject::new(&Parrot::agent(["ab", "é", "(1"]).file().path).unwrap();
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| SUBJECT.with(|subject| subject.read_reply(data)));
