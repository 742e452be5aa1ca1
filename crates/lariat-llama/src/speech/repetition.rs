//! Repairs a transcript in which the recogniser fell into a loop.

/// Qwen's reference takes a pattern for a loop once it comes this many times in a row.
const REPEATS: usize = 20;
/// The longest pattern that the reference looks for, in characters.
const LONGEST_PATTERN: usize = 20;
/// A longer pattern, such as a sentence, may not fit [`REPEATS`] times into a reply. It is a loop if
/// it comes this often, and fills as much text as the reference's longest loop.
const LONG_PATTERN_REPEATS: usize = 3;

/// Keeps one copy of each short pattern that loops, as Qwen's reference does.
pub fn collapse_loops(text: &str) -> String {
    let characters: Vec<char> = text.chars().collect();
    let runs = characters.chunk_by(char::eq);
    let characters =
        runs.flat_map(|run| if run.len() > REPEATS { &run[..1] } else { run }).copied();
    let characters: Vec<char> = characters.collect();

    let (mut collapsed, mut rest) = (String::new(), &characters[..]);
    while rest.len() >= 2 * REPEATS {
        let repeats = |len| rest.chunks(len).take_while(|&chunk| chunk == &rest[..len]).count();
        let mut patterns = (1..=LONGEST_PATTERN).map(|len| (len, repeats(len)));
        let (len, repeats) = patterns.find(|&(_, repeats)| repeats >= REPEATS).unwrap_or((1, 1));
        collapsed.extend(&rest[..len]);
        rest = &rest[len * repeats..];
    }
    collapsed.extend(rest);
    collapsed
}

/// If `text` was cut off inside a loop, the text up to the end of the loop's first round.
pub fn without_final_loop(text: &str) -> Option<String> {
    let characters: Vec<char> = text.chars().collect();
    (1..=characters.len() / LONG_PATTERN_REPEATS).find_map(|len| {
        let pairs = characters.iter().rev().zip(characters.iter().rev().skip(len));
        let repeated = pairs.take_while(|(later, earlier)| later == earlier).count();
        let needed = (REPEATS * len.min(LONGEST_PATTERN)).max(LONG_PATTERN_REPEATS * len);
        (len + repeated >= needed)
            .then(|| characters[..characters.len() - repeated].iter().collect())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The results are those of Transformers' `_detect_and_fix_repetitions`.
    #[test]
    fn loops_collapse_at_the_thresholds_of_the_reference() {
        let around = |pattern: &str, count| format!("So:{}!", pattern.repeat(count));
        let (longest, too_long) = ("abcdefghijklmnopqrst", "abcdefghijklmnopqrstu");
        for (pattern, count, kept) in [
            ("啊", 20, 20),
            ("啊", 21, 1),
            (" no", 19, 19),
            (" no", 20, 1),
            (longest, 30, 1),
            (too_long, 30, 30),
        ] {
            assert_eq!(collapse_loops(&around(pattern, count)), around(pattern, kept));
        }
        assert_eq!(collapse_loops(&(around("ha", 25) + &around("ho", 25))), "So:ha!So:ho!");
    }

    #[test]
    fn only_a_text_that_ends_inside_a_loop_is_cut_back() {
        let cut = |pattern: &str, count, end: &str| {
            without_final_loop(&format!("Well:{}{end}", pattern.repeat(count)))
        };
        let sentence = " I told you that the train would be late again.";
        assert_eq!(cut(" no", 20, " n").unwrap(), "Well: no");
        assert_eq!(cut(sentence, 9, " I told").unwrap(), format!("Well:{sentence}"));
        assert_eq!(cut(" no", 19, ""), None);
        assert_eq!(cut(sentence, 4, ""), None);
        assert_eq!(cut(" no", 40, " and then"), None);
        assert_eq!(without_final_loop(""), None);
    }
}
