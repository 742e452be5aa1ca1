//! Writes English text out as the words that a reader would say.
//!
//! At each place, the first rule that fits takes some text. What it says is ASCII words, in which
//! letters that are to be spelled have full stops, as in `U.S.A.`.

mod addresses;
mod dates;
mod numbers;
mod quantities;
mod symbols;
mod words;

use std::ops::Range;

use regex::Regex;

pub use symbols::pause_of;

/// A stretch of the text, and what is said for it.
#[derive(Debug)]
pub struct Piece {
    pub bytes: Range<usize>,
    pub said: Said,
}

#[derive(Debug, PartialEq)]
pub enum Said {
    Word(String),
    Pause(char),
}

/// A place in the text.
#[derive(Clone, Copy)]
struct Place<'a> {
    before: &'a str,
    rest: &'a str,
    day_first: bool,
}

/// How many bytes a rule takes, and what it says. It may say commas and full stops, as words of
/// their own.
type Reading = (usize, String);

const RULES: &[fn(Place) -> Option<Reading>] = &[
    addresses::address,
    dates::numeric_date,
    dates::named_date,
    dates::time,
    addresses::telephone,
    quantities::money,
    quantities::version,
    quantities::fraction,
    quantities::suffixed,
    quantities::number,
    words::abbreviation,
    words::initials,
    words::roman_numeral,
    words::word,
];

pub fn read(text: &str, day_first: bool) -> Vec<Piece> {
    let (mut pieces, mut at) = (Vec::new(), 0);
    while at < text.len() {
        let place = Place { before: &text[..at], rest: &text[at..], day_first };
        let is_space = place.rest.starts_with(char::is_whitespace);
        let ruled = RULES.iter().filter(|_| !is_space).find_map(|rule| rule(place));
        let (length, said) = ruled.unwrap_or_else(|| symbols::symbol(place));
        for word in said.split_whitespace() {
            let said = match word.parse().ok().and_then(pause_of) {
                Some(mark) => Said::Pause(mark),
                None => Said::Word(word.into()),
            };
            pieces.push(Piece { bytes: at..at + length, said });
        }
        at += length;
    }
    pieces
}

impl<'a> Place<'a> {
    /// The run of letters before the last space.
    fn last_word(&self) -> &'a str {
        self.before.trim_end().rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default()
    }

    fn is_inside_word(&self) -> bool {
        self.before.ends_with(char::is_alphanumeric)
    }

    /// Whether a word or a number would go on after this many bytes.
    fn goes_on(&self, length: usize) -> bool {
        self.rest[length..].starts_with(char::is_alphanumeric)
    }
}

pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the patterns are constants, which the tests compile")
}

/// The groups of a pattern that matches at the start of `$text`. One that took no part is empty.
macro_rules! groups {
    ($text:expr, $pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| super::pattern(&format!("^(?x:{})", $pattern)));
        PATTERN.captures($text).map(|found| {
            std::array::from_fn(|index| found.get(index).map_or("", |group| group.as_str()))
        })
    }};
}
use groups;

/// Whether `word` is among those of `list`.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// The value for `key` in a table of `key|key=value;` entries.
fn value_of(table: &'static str, key: &str) -> Option<&'static str> {
    let mut entries = table.split(';').filter_map(|entry| entry.trim().split_once('='));
    entries.find(|(keys, _)| keys.split('|').any(|listed| listed == key)).map(|(_, value)| value)
}
