//! Any text is compiled as GBNF and followed for some tokens, without a panic or a hang.
#![no_main]

use lariat_fixtures::Parrot;
use lariat_llama::fuzz::Subject;

thread_local! {
    static SUBJECT: Subject = Subject::new(&Parrot::agent(["ab", "é", "(1"]).file().path).unwrap();
}

libfuzzer_sys::fuzz_target!(|source: &str| SUBJECT.with(|subject| subject.follow_grammar(source)));
