//! Groups the tokens of a reply into timed words, and those into phrases.

use std::ops::Range;

use lariat_core::{TextStream, word_ranges};
use lariat_media::Excerpt;

use crate::alignment::word_spans;
use crate::decode::SampledToken;
use crate::mel::SECOND;
use crate::vocabulary::{Token, Vocabulary};

/// A phrase is also ended by a pause this long: the first after a full stop, the second anywhere.
const SENTENCE_PAUSE: usize = SECOND / 4;
const LONG_PAUSE: usize = 2 * SECOND;
const SENTENCE_ENDS: [char; 6] = ['.', '?', '!', '。', '？', '！'];

/// At least one word.
pub struct Phrase {
    pub text: String,
    pub words: Vec<TimedWord>,
    /// Its tokens, each with its probability.
    pub tokens: Vec<(Token, f32)>,
}

pub struct TimedWord {
    pub text: String,
    /// In samples of the window. It is not empty, and nothing was left out inside it.
    pub span: Range<usize>,
    pub confidence: f32,
}

/// A word, by its place in the reply.
struct Spelling {
    bytes: Range<usize>,
    tokens: Range<usize>,
    opens_phrase: bool,
}

impl Phrase {
    pub fn end(&self) -> usize {
        self.words.last().map_or(0, |word| word.span.end)
    }
}

/// Takes out the phrases of a sentence that the end of the window cut, as far back as `earliest`,
/// and returns the sample in a pause from which to hear them again.
///
/// Whisper often leaves out the last word of such a sentence, and guesses at those before it.
pub fn take_unfinished(phrases: &mut Vec<Phrase>, earliest: usize) -> Option<usize> {
    phrases.last().filter(|last| !last.text.ends_with(SENTENCE_ENDS))?;
    let pause_before = |index: usize| phrases[index - 1].end()..phrases[index].words[0].span.start;
    let index = (1..phrases.len()).rfind(|&index| !pause_before(index).is_empty())?;
    let pause = Some(pause_before(index)).filter(|pause| pause.start >= earliest)?;
    phrases.truncate(index);
    Some(pause.start.midpoint(pause.end))
}

/// `starts` has the onset of each token, and then the end of the window.
pub fn phrases(
    reply: &[SampledToken],
    starts: &[usize],
    window: &Excerpt,
    vocabulary: &Vocabulary,
) -> Vec<Phrase> {
    let (text, ends) = spell(reply, vocabulary);
    let spellings = find_words(reply, &text, &ends, vocabulary);
    // A token of a script without spaces may hold several words, which share its time evenly.
    let sample_at = |byte: usize, token: usize| {
        let first = token.checked_sub(1).map_or(0, |before| ends[before]);
        let spoken = ends[token] - text[first..ends[token]].trim_start().len();
        let share = byte.saturating_sub(spoken) as f64 / (ends[token] - spoken).max(1) as f64;
        starts[token] + (share * (starts[token + 1] - starts[token]) as f64) as usize
    };
    let first_and_last = |word: &Spelling| {
        let mut spoken =
            text[word.bytes.clone()].char_indices().filter(|(_, c)| c.is_alphanumeric());
        let token_of = |(at, _)| ends.partition_point(|&end| end <= word.bytes.start + at);
        let first = sample_at(word.bytes.start, word.tokens.start);
        (first, spoken.next_back().map(token_of).map_or(first, |token| first.max(starts[token])))
    };
    let spans = word_spans(&spellings.iter().map(first_and_last).collect::<Vec<_>>(), window);

    let words: Vec<_> = spellings.into_iter().zip(spans).collect();
    let is_one_phrase = |(before, earlier): &(Spelling, Range<usize>),
                         (word, later): &(Spelling, Range<usize>)| {
        let pause = window.origin(later.start).saturating_sub(window.origin(earlier.end - 1));
        let ends_sentence = text[before.bytes.clone()].ends_with(SENTENCE_ENDS);
        !word.opens_phrase && pause < if ends_sentence { SENTENCE_PAUSE } else { LONG_PAUSE }
    };
    let timed = |(word, span): &(Spelling, Range<usize>)| {
        let total: f32 = reply[word.tokens.clone()].iter().map(|drawn| drawn.probability).sum();
        let confidence = total / word.tokens.len() as f32;
        TimedWord { text: text[word.bytes.clone()].to_owned(), span: span.clone(), confidence }
    };
    let phrase = |words: &[(Spelling, Range<usize>)]| {
        let (first, last) = (&words[0].0, &words[words.len() - 1].0);
        let tokens = reply[first.tokens.start..last.tokens.end].iter();
        Phrase {
            text: text[first.bytes.start..last.bytes.end].to_owned(),
            words: words.iter().map(timed).collect(),
            tokens: tokens.map(|drawn| (drawn.token, drawn.probability)).collect(),
        }
    };
    words.chunk_by(is_one_phrase).map(phrase).collect()
}

/// The text, and how much of it is complete after each token.
fn spell(reply: &[SampledToken], vocabulary: &Vocabulary) -> (String, Vec<usize>) {
    let (mut stream, mut text, mut ends) = (TextStream::default(), String::new(), Vec::new());
    for drawn in reply {
        text += &stream.push(vocabulary.piece(drawn.token)).replace(char::is_control, " ");
        ends.push(text.len());
    }
    (text, ends)
}

/// The times that the model writes separate phrases. One with no letter or digit is no speech.
fn find_words(
    reply: &[SampledToken],
    text: &str,
    ends: &[usize],
    vocabulary: &Vocabulary,
) -> Vec<Spelling> {
    let (mut words, mut first) = (Vec::new(), 0_usize);
    for run in reply.split_inclusive(|drawn| drawn.token >= vocabulary.end) {
        let (offset, own) =
            (first.checked_sub(1).map_or(0, |before| ends[before]), &ends[first..][..run.len()]);
        let phrase = &text[offset..own[own.len() - 1]];
        let ranges =
            word_ranges(phrase).into_iter().filter(|_| phrase.contains(char::is_alphanumeric));
        words.extend(ranges.enumerate().map(|(index, bytes)| {
            let bytes = offset + bytes.start..offset + bytes.end;
            let mut start = own.partition_point(|&end| end <= bytes.start);
            // The first bytes of a character may be in tokens that complete no text.
            while start > 0
                && own[start - 1] == start.checked_sub(2).map_or(offset, |before| own[before])
            {
                start -= 1;
            }
            let end = own.partition_point(|&end| end < bytes.end) + 1;
            Spelling { bytes, tokens: first + start..first + end, opens_phrase: index == 0 }
        }));
        first += run.len();
    }
    words
}

#[test]
fn only_an_unfinished_sentence_is_taken_and_only_from_a_pause() {
    let take = |given: &[(&str, Range<usize>)], earliest| {
        let phrase = |(text, span): &(&str, Range<usize>)| {
            let word = TimedWord { text: text.to_string(), span: span.clone(), confidence: 1.0 };
            Phrase { text: text.to_string(), words: vec![word], tokens: Vec::new() }
        };
        let mut phrases = given.iter().map(phrase).collect();
        (take_unfinished(&mut phrases, earliest), phrases.len())
    };
    let cut = [("One.", 0..60), ("Two", 70..80), ("three,", 80..99)];
    assert_eq!(take(&cut, 50), (Some(65), 1));
    assert_eq!(take(&cut, 61), (None, 3));
    assert_eq!(take(&cut[1..], 0), (None, 2));
    assert_eq!(take(&[("One.", 0..60), ("Two.", 70..80)], 0), (None, 2));
}
