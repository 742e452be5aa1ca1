//! Cuts a segment into timed pieces, between which a line may break.

use std::ops::Range;

use icu_segmenter::{GraphemeClusterSegmenter, LineSegmenter};
use unicode_width::UnicodeWidthChar;

use super::millis;
use crate::passages::{JOINING_WORDS, ends_clause, ends_sentence};
use crate::words::meets_unspaced;
use crate::{Segment, is_unspaced};

/// The width of a character. The trade's limits of 42 narrow ones and 16 wide ones are then equal.
pub const NARROW: u64 = 8;
const WIDE: u64 = 21;
/// A breath, in milliseconds.
const PAUSE: u64 = 250;
/// English words that belong with the one after them.
const LEANING_WORDS: &str = "a an the my your his her its our their of to in on at by for from \
    with into about and or but i we he she they mr. mrs. ms. dr.";
/// Each ends a phrase.
const JAPANESE_PARTICLES: [char; 8] = ['は', 'が', 'を', 'に', 'で', 'と', 'も', 'へ'];

#[derive(Debug)]
pub struct Piece {
    text: String,
    width: u64,
    is_spaced: bool,
    pub start: u64,
    pub end: u64,
    /// What lies between this and the next piece.
    pub boundary: Boundary,
    language: Option<String>,
}

/// From the best place for a break to the worst.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Boundary {
    Language,
    Sentence,
    Clause,
    /// A pause, or the place before a conjunction.
    Phrase,
    Word,
    /// Between words that belong together, or inside one that is longer than a line.
    Tight,
}

/// The width of these pieces in one line.
pub fn width(pieces: &[Piece]) -> u64 {
    let spaces = pieces.iter().skip(1).map(Piece::space);
    pieces.iter().map(|piece| piece.width).chain(spaces).sum()
}

pub fn join(pieces: &[Piece]) -> String {
    let parts =
        pieces.iter().flat_map(|piece| [if piece.is_spaced { " " } else { "" }, &piece.text]);
    parts.skip(1).collect()
}

/// Adds the pieces of `segment`. Each fits in a line, and none starts before the last has ended.
pub fn append(pieces: &mut Vec<Piece>, segment: &Segment, mut earliest: u64, line_width: u64) {
    let text = single_spaced(&segment.text);
    let (clock, breaks) = (Clock::new(segment, &text), breaks(&text));
    for (index, pair) in breaks.windows(2).enumerate() {
        let whole = pair[0]..pair[0] + text[pair[0]..pair[1]].trim_end().len();
        for bytes in fitted(&text, whole, line_width) {
            let start = clock.start_at(bytes.start).max(earliest);
            earliest = clock.at(bytes.end).max(start);
            let (before, own) = (&text[..bytes.start], &text[bytes.clone()]);
            let mut piece = Piece {
                text: own.to_owned(),
                width: measure(own),
                is_spaced: before.ends_with(' '),
                start,
                end: earliest,
                boundary: Boundary::Sentence,
                language: segment.language.clone(),
            };
            if let Some(last) = pieces.last_mut() {
                last.boundary = last.boundary_with(&piece);
                if index == 0 && before.is_empty() {
                    let is_wide = |last| is_unspaced(last) && last > '\u{3000}';
                    piece.is_spaced = !last.text.ends_with(is_wide);
                } else if bytes.start > pair[0] {
                    last.boundary = Boundary::Tight;
                }
            }
            pieces.push(piece);
        }
    }
}

impl Piece {
    fn space(&self) -> u64 {
        if self.is_spaced { NARROW } else { 0 }
    }

    fn boundary_with(&self, next: &Self) -> Boundary {
        let unquoted = self.text.trim_end_matches(['」', '』', '）', '》', '”']);
        let is_english = self.language.as_deref().is_none_or(|language| language == "english");
        let is_among = |words: &str, piece: &Self| {
            is_english && words.split(' ').any(|word| word.eq_ignore_ascii_case(&piece.text))
        };
        // Japanese particles and endings follow their word, and are written in hiragana.
        let is_ending = next.text.starts_with(|first| matches!(first, 'ぁ'..='ゖ'));
        // In a script without spaces between words, a space sets off a phrase.
        let is_set_off = next.is_spaced
            && self.text.ends_with(is_unspaced)
            && next.text.starts_with(is_unspaced);
        if self.language != next.language {
            Boundary::Language
        } else if ends_sentence(&self.text) || unquoted.ends_with(['。', '！', '？', '။', '។'])
        {
            Boundary::Sentence
        } else if ends_clause(&self.text, &next.text) == Some(true)
            || unquoted.ends_with(['，', '、', '；', '：', '،', '؛'])
        {
            Boundary::Clause
        } else if next.start - self.end >= PAUSE || is_set_off {
            Boundary::Phrase
        } else if is_among(LEANING_WORDS, self) || is_ending {
            Boundary::Tight
        } else if is_among(JOINING_WORDS, next) || self.text.ends_with(JAPANESE_PARTICLES) {
            Boundary::Phrase
        } else {
            Boundary::Word
        }
    }
}

/// A line break inside a cue would add a line or end the cue. A space that must not break stays.
fn single_spaced(text: &str) -> String {
    let is_break = |c: char| c.is_control() || (c.is_whitespace() && !"\u{A0}\u{202F}".contains(c));
    let words = text.split(is_break).map(str::trim).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ")
}

/// Where Unicode lets a line break, as long as that is at a space or between two words.
fn breaks(text: &str) -> Vec<usize> {
    let words = crate::words::word_bounds(text);
    let is_wanted = |&at: &usize| {
        let (before, after) = text.split_at(at);
        before.is_empty()
            || after.is_empty()
            || before.ends_with(' ')
            || (meets_unspaced(before, after) && words.binary_search(&at).is_ok())
    };
    LineSegmenter::new_auto(Default::default()).segment_str(text).filter(is_wanted).collect()
}

/// Cuts what is wider than a line: at a space if it can, then between clusters, then anywhere.
fn fitted(text: &str, mut rest: Range<usize>, line_width: u64) -> Vec<Range<usize>> {
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let (part, mut width) = (&text[rest.clone()], 0);
        let overflow = part.char_indices().find(|&(_, character)| {
            width += width_of(character);
            width > line_width
        });
        let length = overflow.map_or(part.len(), |(at, character)| {
            let seen = &part[..at + character.len_utf8()];
            let clusters = GraphemeClusterSegmenter::new().segment_str(seen);
            let whole = clusters.filter(|&end| end > 0 && end <= at).last();
            seen.rfind(' ').or(whole).unwrap_or(at)
        });
        let kept = part[..length].trim_end().len();
        parts.extend((kept > 0).then_some(rest.start..rest.start + kept));
        rest.start = rest.end - part[length..].trim_start().len();
    }
    parts
}

fn measure(text: &str) -> u64 {
    text.chars().map(width_of).sum()
}

fn width_of(character: char) -> u64 {
    match character.width() {
        None | Some(0) => 0,
        Some(1) => NARROW,
        Some(_) => WIDE,
    }
}

/// When each byte of a segment's text was spoken. Between known times, the text goes at an even pace.
struct Clock(Vec<(usize, u64)>);

impl Clock {
    fn new(segment: &Segment, text: &str) -> Self {
        let mut from = 0;
        let words = segment.words.iter().map(|word| {
            let spelling = single_spaced(&word.text);
            let start = text.len() - text[from..].trim_start().len();
            from = start + spelling.len();
            let times = [(start, millis(word.start)), (from, millis(word.end))];
            text[start..].starts_with(&spelling).then_some(times)
        });
        // An app may have corrected the text and left the words as they were.
        let known = words.collect::<Option<Vec<_>>>().filter(|_| from == text.len() && from > 0);
        let whole = || vec![(0, millis(segment.start)), (text.len(), millis(segment.end))];
        Self(known.map_or_else(whole, |known| known.concat()))
    }

    fn at(&self, byte: usize) -> u64 {
        let next = self.0.partition_point(|&(known, _)| known < byte);
        match self.0[next.saturating_sub(1)..] {
            [(from, start), (to, end), ..] if from < byte => {
                let passed = u128::from(end.saturating_sub(start)) * (byte - from) as u128;
                start + (passed / (to - from) as u128) as u64
            }
            _ => self.0.get(next).map_or(0, |&(_, time)| time),
        }
    }

    /// Where one word ends and the next starts with no space, this is the later of the two times.
    fn start_at(&self, byte: usize) -> u64 {
        let here = self.0[self.0.partition_point(|&(known, _)| known < byte)..].iter();
        here.take_while(|&&(known, _)| known == byte)
            .last()
            .map_or(self.at(byte), |&(_, time)| time)
    }
}
