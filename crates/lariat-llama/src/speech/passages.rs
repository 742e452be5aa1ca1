//! Splits text into passages that are short enough to speak in one run.

use unicode_segmentation::UnicodeSegmentation;

/// Sentences are gathered up to this, about 20 s of speech. Each passage ends with a padded
/// vocoder window, so one for each sentence would be slower.
const GATHER_BYTES: usize = 300;
/// A longer sentence is split at a clause, or failing that at a word.
const LONGEST_BYTES: usize = 400;

/// The length in bytes of the first passage of `text`, which is not empty.
pub fn first_passage(text: &str) -> usize {
    let view = &text[..text.floor_char_boundary(LONGEST_BYTES)];
    // The line breaks of wrapped text do not end sentences, while blank lines do.
    let unwrapped = view
        .split("\n\n")
        .map(|paragraph| paragraph.replace(['\n', '\r'], " "))
        .collect::<Vec<_>>()
        .join("\n\n");
    let sentence_ends =
        unwrapped.split_sentence_bound_indices().map(|(start, sentence)| start + sentence.len());
    // Only a part of the text is searched, and its end counts as a sentence's only if the text ends there.
    let ends: Vec<_> = sentence_ends.filter(|&end| end < view.len() || end == text.len()).collect();
    let after_last = |is_break: fn(char) -> bool| {
        let (at, found) = view.rmatch_indices(is_break).next()?;
        Some(at + found.len()).filter(|&end| end > LONGEST_BYTES / 4)
    };
    (ends.iter().rfind(|&&end| end <= GATHER_BYTES).or(ends.first()).copied())
        .or_else(|| {
            after_last(|character| ",;:，、；：—".contains(character))
                .filter(|&end| !splits_number(view, end))
        })
        .or_else(|| after_last(char::is_whitespace))
        .unwrap_or(view.len())
}

/// As after the comma of "1,000".
fn splits_number(text: &str, at: usize) -> bool {
    text[at..].starts_with(|next: char| next.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(mut text: &str) -> Vec<&str> {
        let mut passages = Vec::new();
        while !text.is_empty() {
            let (passage, rest) = text.split_at(first_passage(text));
            assert!((1..=LONGEST_BYTES).contains(&passage.len()));
            passages.push(passage);
            text = rest;
        }
        passages
    }

    #[test]
    fn passages_end_at_sentences_in_any_script_and_in_wrapped_text() {
        for (sentence, end) in
            [("It costs 3.50, e.g. on\nweekdays. ", ". "), ("今日は晴れです。", "。")]
        {
            let text = sentence.repeat(60);
            let passages = split(&text);
            assert!(passages.len() > 3 && passages.iter().all(|passage| passage.ends_with(end)));
            assert!(passages.iter().all(|passage| passage.len() % sentence.len() == 0));
        }
    }

    #[test]
    fn a_sentence_is_split_only_when_it_is_too_long() {
        assert_eq!(split(&"word ".repeat(79)).len(), 1);
        assert!(
            split(&"a few words, ".repeat(99))
                .iter()
                .all(|passage| passage.trim_end().ends_with(','))
        );
        assert!(split(&"word ".repeat(999)).iter().all(|passage| passage.ends_with("word ")));
        assert_eq!(split(&"語".repeat(999)).concat(), "語".repeat(999));
    }
}
