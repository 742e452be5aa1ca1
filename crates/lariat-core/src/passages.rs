//! Cuts text into passages, each of which is spoken in one run.
//!
//! A cut depends only on the text up to it and a few characters more, so text that arrives in
//! pieces is cut where the whole would be.

/// The first passage is short, since its length is the wait for the first sound.
const FIRST_BYTES: usize = 90;
/// About 12 seconds of speech. A longer sentence is cut at a clause, or failing that at a word.
const LATER_BYTES: usize = 200;
/// Text without spaces, such as an address, stays whole up to this.
const UNBROKEN_BYTES: usize = 2_000;

const CLOSERS: [char; 11] = ['"', '\'', '”', '’', '»', ')', ']', '*', '_', '`', '~'];
const CLAUSE_MARKS: [char; 5] = [',', ';', ':', '—', '–'];
/// Their full stop is seldom a sentence's.
const ABBREVIATIONS: &str = "Mr Mrs Ms Mx Dr Prof St Mt Ft Jr Sr Gen Gov Sen Rep Rev Capt Lt Sgt Col \
    Hon No Fig Vol Ch Dept Ave Blvd Rd Inc Ltd Co Corp Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov \
    Dec Mme Mlle Sra vs approx cf ca pp etc bzw";
/// A speaker can take a breath before these.
pub(crate) const JOINING_WORDS: &str =
    "and but or because that which who when where while although if so with";

/// The length in bytes of the first passage of `text`, or `None` if it takes more text to tell.
///
/// The `first` passage of a speech ends at a clause, and later ones at a sentence. A passage ends
/// in white space only if it was cut inside a clause.
pub fn passage_end(text: &str, first: bool) -> Option<usize> {
    let limit = if first { FIRST_BYTES } else { LATER_BYTES };
    let (mut clause, mut joint, mut space) = (None, None, None);
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let next = at + character.len_utf8();
        let fallback = clause.or(joint).or(space);
        if at >= UNBROKEN_BYTES || (at >= limit && fallback.is_some()) {
            return fallback.or(Some(at));
        }
        match character {
            '。' | '！' | '？' => return Some(next),
            '，' | '、' | '；' if first => return Some(next),
            '，' | '、' | '；' => clause = Some(next),
            _ if !character.is_whitespace() => {}
            _ if before.is_empty() || before.ends_with(char::is_whitespace) => {
                let is_new_line = character == '\n' && !before.trim().is_empty();
                if is_new_line && ends_block(before, after)? {
                    return Some(before.trim_end().len());
                }
            }
            _ if ends_sentence(before) => return Some(at),
            '\n' if ends_block(before, after)? => return Some(at),
            _ if ends_clause(before, after)? => {
                if first {
                    return Some(at);
                }
                clause = Some(at).filter(|&at| at > limit / 4).or(clause);
            }
            // A number is read together with the unit or the month beside it.
            _ if before.ends_with(|last: char| last.is_ascii_digit()) && at < limit => {}
            _ => {
                let word = before.rsplit(char::is_whitespace).next().unwrap_or_default();
                if at > limit / 2 && JOINING_WORDS.split(' ').any(|joining| joining == word) {
                    joint = Some(at - word.len());
                }
                space = Some(next);
            }
        }
    }
    None
}

pub(crate) fn ends_sentence(before: &str) -> bool {
    let before = before.trim_end_matches(CLOSERS);
    let Some(before) = before.strip_suffix('.') else {
        return before.ends_with(['!', '?', '…', '।', '؟']);
    };
    let word = before.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or_default();
    let is_short =
        |part: &str| matches!(part.len(), 1 | 2) && part.chars().all(char::is_alphabetic);
    let is_initials = word.split('.').all(is_short) && (word.len() == 1 || word.contains('.'));
    let line = before.rsplit('\n').next().unwrap_or_default().trim_start_matches([' ', '#', '*']);
    let is_item_number = matches!(line.len(), 1 | 2) && line.bytes().all(|b| b.is_ascii_digit());
    !is_initials && !is_item_number && !ABBREVIATIONS.split(' ').any(|known| known == word)
}

pub(crate) fn ends_clause(before: &str, after: &str) -> Option<bool> {
    let Some(before) = before.trim_end_matches(CLOSERS).strip_suffix(CLAUSE_MARKS) else {
        return Some(false);
    };
    // The comma of "May 4, 2020" and the dash of "5 – 10" are no clause's end.
    let follows_number = before.trim_end().ends_with(|last: char| last.is_ascii_digit());
    Some(!(follows_number && after.chars().next()?.is_ascii_digit()))
}

/// Whether a line break ends a paragraph, a heading, an item or a row. That of wrapped text does not.
fn ends_block(before: &str, after: &str) -> Option<bool> {
    let line = before.rsplit('\n').next().unwrap_or_default();
    if line.trim_start().starts_with(['#', '|']) {
        return Some(true);
    }
    let next = after.trim_start_matches([' ', '\t', '\r']);
    let unnumbered = next.trim_start_matches(|first: char| first.is_ascii_digit());
    let mut characters = unnumbered.chars();
    Some(match (characters.next()?, unnumbered.len() < next.len()) {
        ('\n' | '#' | '|' | '•', false) => true,
        ('-' | '*' | '+' | '`', false) => matches!(characters.next()?, ' ' | '-' | '*' | '`'),
        ('.' | ')', true) => characters.next()? == ' ',
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The passages of a text that arrives `step` characters at a time.
    fn cut(text: &str, step: usize) -> Vec<&str> {
        let ends = text.char_indices().map(|(at, _)| at).step_by(step).chain([text.len()]);
        let (mut passages, mut start) = (Vec::new(), 0);
        for known in ends {
            while let Some(length) = passage_end(&text[start..known], start == 0) {
                passages.push(&text[start..start + length]);
                start += length;
            }
        }
        passages.push(&text[start..]);
        passages
    }

    #[test]
    fn text_is_cut_at_the_same_places_however_it_arrives() {
        let rambling = format!("{}and {}", "so it goes ".repeat(6), "on we go ".repeat(5));
        let address = format!("https://example.com/{}", "a".repeat(300));
        let cases: &[&[&str]] = &[
            &["Well,", " it rained, and we stayed in.", " Then it stopped!", " Good."],
            &["Dr. J. Smith paid $1,000.50 on May 4, 2020 at 3:45 p.m. in the U.S. today.", " Bye"],
            &["\"Stop!\"", " **Now.**", " (Please.)", " ok"],
            &["# Title", "\nA wrapped\nline of text", "\n\n1. One", "\n2. Two", "\n- Three"],
            &["Windows", "\r\n\r\nwrapped\r\nlines", "  \r\n* item"],
            &["你好，", "世界，朋友。", "再见"],
            &[&rambling[..66], &rambling[66..]],
            &["See.", " Go ", &format!("{address} "), "now"],
        ];
        for passages in cases {
            for step in [1, 2, 7, 10_000] {
                assert_eq!(cut(&passages.concat(), step), *passages, "in steps of {step}");
            }
        }
    }

    #[test]
    fn no_passage_is_empty_or_above_the_limit() {
        for piece in ["a", " ", "é", "1 ", "\n", ". ", "a\n", "\n1", "字"] {
            let text = piece.repeat(5_000);
            let passages = cut(&text, 100_000);
            assert!(
                passages.iter().all(|passage| passage.len() <= UNBROKEN_BYTES + 4),
                "{piece:?}"
            );
            assert!(passages.iter().rev().skip(1).all(|passage| !passage.is_empty()));
        }
    }
}
