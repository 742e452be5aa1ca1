//! Finds the words of a text, in scripts with spaces and without.

use std::ops::Range;

/// Whether this belongs to a script that has no spaces between its words.
pub fn is_unspaced(character: char) -> bool {
    matches!(character,
        // Thai, Lao, Tibetan, Burmese and Khmer.
        '\u{0E00}'..='\u{109F}' | '\u{1780}'..='\u{17FF}'
        // Chinese and Japanese, with their punctuation.
        | '\u{3001}'..='\u{30FF}' | '\u{3400}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}'
        | '\u{FF00}'..='\u{FF9F}' | '\u{20000}'..='\u{3FFFF}')
}

/// Whether a word may start between these two without a space.
pub(crate) fn meets_unspaced(before: &str, after: &str) -> bool {
    before.ends_with(is_unspaced) || after.starts_with(is_unspaced)
}

/// The byte at which each word or gap starts, and the text's length.
#[cfg(not(target_os = "emscripten"))]
pub(crate) fn word_bounds(text: &str) -> Vec<usize> {
    icu_segmenter::WordSegmenter::new_auto(Default::default()).segment_str(text).collect()
}

/// A Worker does not start in a browser that could fail at this.
#[cfg(target_os = "emscripten")]
pub(crate) fn word_bounds(text: &str) -> Vec<usize> {
    lariat_browser::word_bounds(text).unwrap_or_else(|_| vec![0, text.len()])
}

/// The bytes of each word of `text`. Punctuation goes with the word that it opens or closes, so
/// only white space is left out.
pub fn word_ranges(text: &str) -> Vec<Range<usize>> {
    const OPENERS: [char; 14] =
        ['(', '[', '«', '“', '‘', '¿', '¡', '「', '『', '（', '《', '〈', '【', '„'];
    let bounds = word_bounds(text);
    let (mut words, mut is_spoken) = (Vec::<Range<usize>>::new(), false);
    for pair in bounds.windows(2) {
        let (before, part) = (&text[..pair[0]], &text[pair[0]..pair[1]]);
        if part.trim().is_empty() {
            continue;
        }
        let follows_space = before.ends_with(char::is_whitespace);
        let has_sound = part.contains(char::is_alphanumeric);
        // A mark that is attached to what follows it, such as "$", opens a word too.
        let opens = part.starts_with(OPENERS)
            || (follows_space && text[pair[1]..].starts_with(char::is_alphanumeric));
        let is_apart = follows_space || meets_unspaced(before, part);
        match words.last_mut() {
            Some(word) if !(is_spoken && is_apart && (has_sound || opens)) => {
                word.end = pair[1];
                is_spoken |= has_sound;
            }
            _ => {
                words.push(pair[0]..pair[1]);
                is_spoken = has_sound;
            }
        }
    }
    words
}

#[test]
fn words_keep_their_punctuation_in_every_script() {
    let cases: [(&str, &[&str]); 7] = [
        ("It's well-known: $42.50, \"OK\"?", &["It's", "well-known:", "$42.50,", "\"OK\"?"]),
        ("- ¿Qué tal? « Bien » !", &["- ¿Qué", "tal?", "« Bien » !"]),
        ("我们今天去「北京」。", &["我们", "今天", "去", "「北京」。"]),
        ("東京でiPhoneを買う。", &["東京", "で", "iPhone", "を", "買う。"]),
        ("ฉันรักภาษาไทย", &["ฉัน", "รัก", "ภาษา", "ไทย"]),
        ("안녕하세요 여러분", &["안녕하세요", "여러분"]),
        (" ", &[]),
    ];
    for (text, expected) in cases {
        let words: Vec<_> = word_ranges(text).into_iter().map(|word| &text[word]).collect();
        assert_eq!(words, expected);
    }
}
